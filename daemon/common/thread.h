/* A thread for work that may block on a disk, so that the event loop never does. */
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "base/error.h"
#include "daemon/common/loop.h"

typedef struct ThreadTask ThreadTask;

/* The first member of a struct that holds all that the work needs. From thread_add() until `done`,
 * the loop must not touch what `run` uses. */
struct ThreadTask {
    void (*run)(ThreadTask *task);  /* On the thread. */
    void (*done)(ThreadTask *task); /* Then on the loop. It may free the task, and add others. */
    STAILQ_ENTRY(ThreadTask) link;
};

typedef STAILQ_HEAD(TaskQueue, ThreadTask) TaskQueue;

typedef struct Thread {
    /* Only the loop uses these. */
    size_t n_tasks; /* Added, and not yet done. */
    uint64_t busy_since_usec;

    int finished_fd; /* An eventfd, readable when `finished` has gained a task. */
    pthread_cond_t has_work;
    pthread_mutex_t lock; /* Guards the rest. */
    TaskQueue waiting, finished;
} Thread;

/* It lasts as long as the process. `name` is for ps and top, and has at most 15 bytes. */
int thread_start(Thread *thread, struct event_base *base, const char *name, Error *error);

/* Tasks run one at a time, and end in the order in which they were added. */
void thread_add(Thread *thread, ThreadTask *task);

/* How long the present task has taken so far. 0 if there is none. */
uint64_t thread_busy_usec(const Thread *thread);

/* Blocks until every task is done: for when the loop has stopped. */
void thread_drain(Thread *thread);
