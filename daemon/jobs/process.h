/* A worker process, as the event loop sees it. */
#pragma once

#include "daemon/common/loop.h"
#include "daemon/worker/worker.h"

typedef struct Process Process;

typedef struct ProcessHandlers {
    /* A report that passed its schema. The handler may take what it holds. */
    void (*report)(void *userdata, Report *report);
    /* The last report has not come and will not: -ETIMEDOUT, or -ECHILD if the worker died. */
    void (*lost)(void *userdata, int code, const char *why);
    /* It has been reaped, and is freed next. One that is stuck in the kernel may never be. */
    void (*gone)(void *userdata);
} ProcessHandlers;

int process_start(struct event_base *base, const WorkerRequest *request, uint64_t timeout_usec,
                  const ProcessHandlers *handlers, void *userdata, Process **ret, Error *error);

/* Starts the timeout afresh. */
void process_allow(Process *process, uint64_t timeout_usec);

/* Only `gone` is called after this. */
void process_kill(Process *process);
