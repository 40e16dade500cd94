/* The store as the event loop sees it. The database is often on the measured drive, and may stall.
 * So the loop reads present results from a snapshot, and hands all else to a thread as tasks. */
#pragma once

#include "daemon/common/thread.h"
#include "daemon/store/snapshot.h"

/* A task that writes is one transaction. */
typedef enum StoreAccess {
    STORE_READ,
    STORE_WRITE,
    STORE_WRITE_RESULTS, /* The snapshot is updated along with the commit. */
} StoreAccess;

typedef struct StoreTask {
    StoreAccess access;
    void (*run)(Store *store, void *data); /* On the thread. */
    /* The rest is optional. */
    void (*done)(void *data, int result, const Error *error); /* Then on the loop. */
    const char *purpose; /* A failure is logged as "cannot PURPOSE". */
} StoreTask;

/* Hears of the end of each task, after its `done`. Writes are numbered from 1, in the order in
 * which they are added and end; a read has the number 0. */
typedef void (*StoreListener)(void *userdata, uint64_t write, int result, const Error *error);

typedef struct StoreThread {
    Store *store; /* The loop may use it at start-up, until it adds the first task. */
    Thread thread;
    Snapshot snapshot;
    struct event *results_changed; /* Made active when the snapshot changes. */
    uint64_t writes_added, writes_ended;
    size_t n_reads; /* Added, and not ended. */
    StoreListener listener;
    void *listener_data;
} StoreThread;

/* Opens the database as store_open() does. */
int store_thread_start(StoreThread *thread, const char *directory, struct event *results_changed,
                       Error *error);

/* Waits for the tasks that are left, and closes the database. */
void store_thread_stop(StoreThread *thread);

/* Tasks run and end in the order in which they were added. The task gets a copy of `size` bytes of
 * `data`; or with a size of 0, the pointer itself. The only failure is -ENOMEM. */
int store_thread_add(StoreThread *thread, StoreTask task, const void *data, size_t size,
                     Error *error);

static inline bool store_thread_is_writing(const StoreThread *thread) {
    return thread->writes_ended < thread->writes_added;
}
