/* A worker process, as the event loop sees it. */
#pragma once

#include <event2/event.h>

#include "daemon/worker/protocol.h"

typedef struct Process Process;

typedef struct ProcessHandlers {
    /* A report that passed its schema. The handler may take what it holds. */
    void (*report)(void *userdata, Report *report);
    /* The last report has not come and will not: -ETIMEDOUT, or -ECHILD if the worker died. */
    void (*lost)(void *userdata, int code, const char *why);
    /* It has been reaped, and is freed after this. One stuck in the kernel gets here late, or
     * never. */
    void (*gone)(void *userdata);
} ProcessHandlers;

int process_start(struct event_base *base, const WorkerRequest *request, uint64_t timeout_usec,
                  const ProcessHandlers *handlers, void *userdata, Process **ret, Error *error);

/* Starts the timeout afresh. */
void process_allow(Process *process, uint64_t timeout_usec);

/* Only `gone` is called after this. */
void process_kill(Process *process);

/* Kills it and forgets it, for when the daemon stops. Calls no handler. */
void process_abandon(Process *process);

static inline void timer_arm(struct event *timer, uint64_t usec) {
    evtimer_add(timer, (&(struct timeval){(time_t)(usec / SEC), (suseconds_t)(usec % SEC)}));
}

static inline void event_release(struct event *event) {
    if (event)
        event_free(event);
}
