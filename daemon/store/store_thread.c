#include "daemon/store/store_thread.h"

#include "daemon/common/log.h"

typedef struct Queued {
    ThreadTask thread_task;
    StoreThread *owner;
    StoreTask task;
    SnapshotChanges changes;
    int result;
    Error error;
    void *data;
    max_align_t copy[];
} Queued;

static void run_task(ThreadTask *thread_task) {
    Queued *queued = (Queued *)thread_task;
    Store *store = queued->owner->store;
    if (queued->task.access != STORE_READ)
        store_begin(store);
    queued->task.run(store, queued->data);
    /* The changes are read before the commit, so that nothing can fail after it. */
    if (queued->task.access == STORE_WRITE_RESULTS)
        snapshot_read_changes(store, &queued->changes);
    queued->result = store_end(store, &queued->error);
}

static void end_task(ThreadTask *thread_task) {
    AUTO_FREE Queued *queued = (Queued *)thread_task;
    const StoreTask *task = &queued->task;
    StoreThread *thread = queued->owner;
    if (task->access == STORE_WRITE_RESULTS && queued->result == 0) {
        snapshot_apply(&thread->snapshot, &queued->changes);
        event_active(thread->results_changed, 0, 0);
    }
    snapshot_changes_clear(&queued->changes);

    uint64_t write = 0;
    if (task->access == STORE_READ)
        thread->n_reads--;
    else
        write = ++thread->writes_ended;
    if (queued->result < 0 && task->purpose)
        log_line(LOG_WARNING, "cannot %s: %s", task->purpose, queued->error.message);
    if (task->done)
        task->done(queued->data, queued->result, &queued->error);
    if (thread->listener)
        thread->listener(thread->listener_data, write, queued->result, &queued->error);
}

int store_thread_add(StoreThread *thread, StoreTask task, const void *data, size_t size,
                     Error *error) {
    Queued *queued = malloc(sizeof *queued + size);
    if (!queued)
        return fail_memory(error);
    *queued =
        (Queued){.thread_task = {.run = run_task, .done = end_task}, .owner = thread, .task = task};
    queued->data = size ? memcpy(queued->copy, data, size) : (void *)data;
    if (task.access == STORE_READ)
        thread->n_reads++;
    else
        thread->writes_added++;
    thread_add(&thread->thread, &queued->thread_task);
    return 0;
}

int store_thread_start(StoreThread *thread, const char *directory, struct event *results_changed,
                       Error *error) {
    thread->results_changed = results_changed;
    int r = store_open(directory, &thread->store, error);
    if (r < 0)
        return r;
    snapshot_load(thread->store, &thread->snapshot);
    r = store_end(thread->store, error);
    if (r < 0)
        return r;
    return thread_start(&thread->thread, event_get_base(results_changed), "store", error);
}

void store_thread_stop(StoreThread *thread) {
    thread_drain(&thread->thread);
    store_close(TAKE(thread->store));
}
