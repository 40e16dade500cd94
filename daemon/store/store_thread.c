#include "daemon/store/store_thread.h"

#include "daemon/store/sql.h"

/* The changes are read before the commit, so that nothing can fail after it. */
static int run_transaction(StoreTask *task, Store *store) {
    int r = sql_begin(store, &task->error);
    if (r >= 0)
        r = task->run(task, store, &task->error);
    if (r >= 0 && task->access == STORE_WRITE_RESULTS)
        r = snapshot_read_changes(store, &task->changes, &task->error);
    return sql_end(store, r, &task->error);
}

static void run_task(ThreadTask *thread_task) {
    StoreTask *task = (StoreTask *)thread_task;
    Store *store = task->owner->store;
    if (task->access == STORE_READ)
        task->result = task->run(task, store, &task->error);
    else
        task->result = run_transaction(task, store);
}

static void end_task(ThreadTask *thread_task) {
    StoreTask *task = (StoreTask *)thread_task;
    StoreThread *thread = task->owner;
    if (task->access == STORE_WRITE_RESULTS && task->result >= 0) {
        snapshot_apply(&thread->snapshot, &task->changes);
        event_active(thread->results_changed, 0, 0);
    }
    snapshot_changes_clear(&task->changes);

    uint64_t write = 0;
    if (task->access == STORE_READ) {
        thread->n_reads--;
    } else {
        thread->writes_ended++;
        write = thread->writes_ended;
    }
    /* Copied, since `done` may free the task. */
    int result = MIN(task->result, 0);
    Error error = task->error;
    task->done(task, result, &error);
    if (thread->listener)
        thread->listener(thread->listener_data, write, result, &error);
}

void store_thread_add(StoreThread *thread, StoreTask *task) {
    task->thread_task = (ThreadTask){.run = run_task, .done = end_task};
    task->owner = thread;
    if (task->access == STORE_READ)
        thread->n_reads++;
    else
        thread->writes_added++;
    thread_add(thread->thread, &task->thread_task);
}

DEFINE_CLEANUP(StoreThread *, store_thread_free)

int store_thread_new(struct event_base *base, const char *directory, struct event *results_changed,
                     StoreThread **ret, Error *error) {
    CLEANUP(store_thread_freep) StoreThread *thread = calloc(1, sizeof *thread);
    if (!thread)
        return fail_memory(error);
    thread->results_changed = results_changed;
    int r = store_open(directory, &thread->store, error);
    if (r == 0)
        r = snapshot_load(thread->store, &thread->snapshot, error);
    if (r == 0)
        r = thread_new(base, "store", &thread->thread, error);
    if (r < 0)
        return r;
    *ret = TAKE(thread);
    return 0;
}

void store_thread_free(StoreThread *thread) {
    if (!thread)
        return;
    thread_free(thread->thread);
    snapshot_clear(&thread->snapshot);
    store_close(thread->store);
    free(thread);
}
