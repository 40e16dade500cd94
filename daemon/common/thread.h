/* A thread for work that may block on a disk, so that the event loop never does. */
#pragma once

#include <event2/event.h>
#include <sys/queue.h>

#include "base/error.h"

typedef struct Thread Thread;
typedef struct ThreadTask ThreadTask;

/* The first member of a struct that holds all that the work needs. From thread_add() until `done`,
 * the loop must not touch what `run` uses. */
struct ThreadTask {
    void (*run)(ThreadTask *task);  /* On the thread. */
    void (*done)(ThreadTask *task); /* Then on the loop. It may free the task, and add others. */
    STAILQ_ENTRY(ThreadTask) link;
};

/* `name` is for ps and top, and has at most 15 bytes. */
int thread_new(struct event_base *base, const char *name, Thread **ret, Error *error);

/* Drains the thread first. */
void thread_free(Thread *thread);

/* Tasks run one at a time, and end in the order in which they were added. */
void thread_add(Thread *thread, ThreadTask *task);

/* How long the present task has taken so far. 0 if there is none. */
uint64_t thread_busy_usec(const Thread *thread);

/* Blocks until every task is done: for when the loop has stopped. */
void thread_drain(Thread *thread);
