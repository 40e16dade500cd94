/* The store as the event loop sees it. The database is often on the measured drive, and may stall.
 * So the loop reads present results from a snapshot, and hands all else to a thread as tasks. */
#pragma once

#include "daemon/common/thread.h"
#include "daemon/store/snapshot.h"

typedef struct StoreThread StoreThread;
typedef struct StoreTask StoreTask;

/* A task that writes is one transaction. */
typedef enum StoreAccess {
    STORE_READ,
    STORE_WRITE,
    STORE_WRITE_RESULTS, /* The snapshot is updated along with the commit. */
} StoreAccess;

/* The first member of a struct that holds all that the work needs. */
struct StoreTask {
    ThreadTask thread_task;
    StoreAccess access;
    int (*run)(StoreTask *task, Store *store, Error *error);       /* On the thread. */
    void (*done)(StoreTask *task, int result, const Error *error); /* Then on the loop. */

    /* The thread's own. */
    StoreThread *owner;
    SnapshotChanges changes;
    int result;
    Error error;
};

/* Hears of the end of each task, after its `done`. Writes are numbered from 1, in the order in
 * which they are added and end; a read has the number 0. */
typedef void (*StoreListener)(void *userdata, uint64_t write, int result, const Error *error);

struct StoreThread {
    Store *store; /* The loop may use it at start-up, until it adds the first task. */
    Thread *thread;
    Snapshot snapshot;
    struct event *results_changed; /* Made active when the snapshot changes. */
    uint64_t writes_added, writes_ended;
    size_t n_reads; /* Added, and not ended. */
    StoreListener listener;
    void *listener_data;
};

/* Opens the database as store_open() does. */
int store_thread_new(struct event_base *base, const char *directory, struct event *results_changed,
                     StoreThread **ret, Error *error);

/* Waits for the tasks that are left, and closes the database. */
void store_thread_free(StoreThread *thread);

/* Tasks run and end in the order in which they were added. */
void store_thread_add(StoreThread *thread, StoreTask *task);

static inline bool store_thread_is_writing(const StoreThread *thread) {
    return thread->writes_ended < thread->writes_added;
}
