/* Worker processes, as the event loop sees them. */
#pragma once

#include <sys/queue.h>

#include "daemon/common/config.h"
#include "daemon/common/loop.h"
#include "daemon/worker/worker.h"

typedef struct Process Process;

typedef struct Processes {
    struct event_base *base;
    const Config *config;
    TAILQ_HEAD(, Process) all; /* Until they are reaped. One that is stuck may never be. */
} Processes;

/* Gets a report that passed its schema, and may take what that holds. A negative result comes with
 * none, and says why the last will not come: -ETIMEDOUT, or -ECHILD if the worker died. */
typedef void (*ReportHandler)(void *userdata, int result, Report *report, const Error *error);

void processes_init(Processes *processes, struct event_base *base, const Config *config);
void processes_kill_all(Processes *processes);

/* Call process_allow() next. `gone` is called once it has been reaped, and may be NULL. */
int process_start(Processes *processes, const WorkerRequest *request, ReportHandler handler,
                  void (*gone)(void *userdata), void *userdata, Process **ret, Error *error);

/* Examines a path or plans a job, under a deadline. The handler is called once, and a failure that
 * the worker reports is its result. -EDQUOT if the caller has too many, hung ones included. */
int lookup_start(Processes *processes, const WorkerRequest *request, ReportHandler handler,
                 void *userdata, Process **ret, Error *error);

/* Sends the worker a further message. */
int process_send(Process *process, const Schema *schema, const void *message);

/* Starts the timeout afresh. */
void process_allow(Process *process, uint64_t timeout_usec);

/* Only `gone` is called after this. It accepts NULL. */
void process_kill(Process *process);
