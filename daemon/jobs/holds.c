#include "daemon/jobs/holds.h"

#include "base/files.h"
#include "base/text.h"
#include "daemon/common/log.h"

/* Bounds the memory, 5 MiB, that prologs and epilogs can fill while the store is stalled. */
enum { MAX_PENDING = 2048 };

typedef struct HoldChange {
    StoreTask task;
    Holds *holds;
    char name[NAME_SIZE];
    bool held;
    StringList stored;
} HoldChange;

const StringList *holds_list(const Holds *holds) {
    return holds->n_pending > 0 ? &holds->wanted : &holds->stored;
}

static void move_list(StringList *to, StringList *from) {
    string_list_clear(to);
    *to = *from;
    *from = (StringList){0};
}

static int write_change(StoreTask *task, Store *store, Error *error) {
    HoldChange *change = (HoldChange *)task;
    const char *boot_id = change->holds->boot_id;
    int r = store_set_hold(store, boot_id, change->name, change->held, error);
    if (r < 0)
        return r;
    return store_list_holds(store, boot_id, &change->stored, error);
}

static void on_change_written(StoreTask *task, int result, const Error *error) {
    AUTO_FREE HoldChange *change = (HoldChange *)task;
    Holds *holds = change->holds;
    if (result == 0) {
        move_list(&holds->stored, &change->stored);
        log_line(LOG_INFO, "%s by %s", change->held ? "held" : "released", change->name);
    } else {
        log_line(LOG_WARNING, "cannot %s %s: %s", change->held ? "hold for" : "release",
                 change->name, error->message);
    }
    string_list_clear(&change->stored);
    holds->n_pending--;
    event_active(holds->changed, 0, 0);
}

static int list_after_change(const StringList *before, const char *name, bool held,
                             StringList *after) {
    if (held && string_list_add(after, name) < 0)
        return -ENOMEM;
    FOR_EACH(other, *before)
        if (!streq(*other, name) && string_list_add(after, *other) < 0)
            return -ENOMEM;
    if (after->n > 1)
        qsort(after->items, after->n, sizeof *after->items, compare_strings);
    return 0;
}

int holds_set(Holds *holds, const char *name, bool held, uint64_t max_holds, Error *error) {
    const StringList *present = holds_list(holds);
    bool was_held = string_list_has(present, name);
    /* A repeat of a change that is still pending is written too, so that its caller waits. */
    if (was_held == held && holds->n_pending == 0)
        return 0;
    if (held && !was_held && present->n >= max_holds)
        return fail(error, EDQUOT, "there are %zu holds, which is the limit (holds)", present->n);
    if (holds->n_pending >= MAX_PENDING)
        return fail(error, EDQUOT,
                    "%d holds and releases are waiting for the store, which is the limit",
                    MAX_PENDING);

    CLEANUP(string_list_clear) StringList wanted = {0};
    if (list_after_change(present, name, held, &wanted) < 0)
        return fail_memory(error);
    HoldChange *change = malloc(sizeof *change);
    if (!change)
        return fail_memory(error);
    *change = (HoldChange){
        .task = {.access = STORE_WRITE, .run = write_change, .done = on_change_written},
        .holds = holds,
        .held = held};
    TEXT_SET(change->name, name);
    move_list(&holds->wanted, &wanted);
    holds->n_pending++;
    store_thread_add(holds->store, &change->task);
    return 0;
}

int holds_init(Holds *holds, StoreThread *store, struct event *changed, Error *error) {
    *holds = (Holds){.store = store, .changed = changed};
    file_read_text("/proc/sys/kernel/random/boot_id", holds->boot_id, sizeof holds->boot_id);
    return store_list_holds(store->store, holds->boot_id, &holds->stored, error);
}

void holds_done(Holds *holds) {
    string_list_clear(&holds->stored);
    string_list_clear(&holds->wanted);
}
