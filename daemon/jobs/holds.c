#include "daemon/jobs/holds.h"

#include "base/files.h"
#include "daemon/common/log.h"

/* Bounds the memory, 5 MiB, that prologs and epilogs can fill while the store is stalled. */
enum { MAX_PENDING = 2048 };

typedef struct HoldChange {
    Holds *holds;
    StoredHold hold; /* A release has only the name, and none if it is of every hold. */
    bool held;
    StoredHoldList stored;
} HoldChange;

const StoredHoldList *holds_list(const Holds *holds) {
    return holds->n_pending > 0 ? &holds->wanted : &holds->stored;
}

static const StoredHold *find_hold(const Holds *holds, const char *name) {
    FOR_EACH(hold, *holds_list(holds))
        if (streq(hold->name, name))
            return hold;
    return NULL;
}

static void move_list(StoredHoldList *to, StoredHoldList *from) {
    free(to->items);
    *to = TAKE_STRUCT(*from);
}

static void await_expiry(Holds *holds) {
    uint64_t first_usec = UINT64_MAX;
    FOR_EACH(hold, *holds_list(holds))
        if (hold->until_usec)
            first_usec = MIN(first_usec, hold->until_usec);
    event_del(holds->expiry);
    if (first_usec < UINT64_MAX)
        timer_arm(holds->expiry, less_by(first_usec, clock_usec(CLOCK_BOOTTIME)));
}

static void announce(Holds *holds) {
    await_expiry(holds);
    event_active(holds->changed, 0, 0);
    event_active(holds->published, 0, 0);
}

/* The store lists no hold that has run out, so this needs no write. */
static void on_expiry(evutil_socket_t fd, short what, void *userdata) {
    (void)fd, (void)what;
    Holds *holds = userdata;
    StoredHoldList *list = holds->n_pending > 0 ? &holds->wanted : &holds->stored;
    uint64_t now = clock_usec(CLOCK_BOOTTIME);
    size_t kept = 0;
    FOR_EACH(hold, *list) {
        if (hold->until_usec && hold->until_usec <= now)
            log_line(LOG_WARNING, "the hold %s ran out before it was released", hold->name);
        else
            list->items[kept++] = *hold;
    }
    list->n = kept;
    announce(holds);
}

static void write_change(Store *store, void *data) {
    HoldChange *change = data;
    if (change->held)
        store_put_hold(store, change->holds->boot_id, &change->hold);
    else
        store_delete_hold(store, change->hold.name);
    store_list_holds(store, change->holds->boot_id, &change->stored);
}

static void on_change_written(void *data, int result, const Error *error) {
    HoldChange *change = data;
    Holds *holds = change->holds;
    const char *name = change->hold.name[0] ? change->hold.name : "all holders";
    if (result == 0) {
        move_list(&holds->stored, &change->stored);
        log_line(LOG_INFO, "%s by %s", change->held ? "held" : "released", name);
    } else {
        log_line(LOG_WARNING, "cannot %s %s: %s", change->held ? "hold for" : "release", name,
                 error->message);
    }
    free(change->stored.items);
    holds->n_pending--;
    announce(holds);
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const StoredHold *)a)->name, ((const StoredHold *)b)->name);
}

static int begin_change(Holds *holds, const StoredHold *hold, bool held, Error *error) {
    if (holds->n_pending >= MAX_PENDING)
        return fail(error, EDQUOT,
                    "%d holds and releases are waiting for the store, which is the limit",
                    MAX_PENDING);
    const StoredHoldList *before = holds_list(holds);
    AUTO_FREE StoredHold *after = calloc(before->n + 1, sizeof *after);
    if (!after)
        return fail_memory(error);
    size_t n = 0;
    if (held)
        after[n++] = *hold;
    FOR_EACH(other, *before)
        if (hold->name[0] && !streq(other->name, hold->name))
            after[n++] = *other;
    qsort(after, n, sizeof *after, compare_names);

    StoreTask task = {.access = STORE_WRITE, .run = write_change, .done = on_change_written};
    HoldChange change = {.holds = holds, .hold = *hold, .held = held};
    int r = store_thread_add(holds->store, task, &change, sizeof change, error);
    if (r < 0)
        return r;
    move_list(&holds->wanted, &(StoredHoldList){.items = TAKE(after), .n = n});
    holds->n_pending++;
    await_expiry(holds);
    return 0;
}

int holds_add(Holds *holds, const HoldRequest *request, uint64_t max_holds, Error *error) {
    const StoredHold *earlier = find_hold(holds, request->name);
    if (!earlier && holds_list(holds)->n >= max_holds)
        return fail(error, EDQUOT, "there are %zu holds, which is the limit (holds)",
                    holds_list(holds)->n);

    uint64_t now = clock_usec(CLOCK_BOOTTIME);
    StoredHold hold = earlier ? *earlier : (StoredHold){.since_at = unix_time(), .since_usec = now};
    TEXT_SET(hold.name, request->name);
    hold.until_usec = request->duration_usec ? now + request->duration_usec : 0;
    /* A repeat of a change that is still pending is written too, so that its caller waits. */
    if (earlier && earlier->until_usec == hold.until_usec && holds->n_pending == 0)
        return 0;
    return begin_change(holds, &hold, true, error);
}

int holds_release(Holds *holds, const char *name, StringList *released, Error *error) {
    FOR_EACH(hold, *holds_list(holds))
        if ((!name[0] || streq(hold->name, name)) && string_list_add(released, hold->name) < 0)
            return fail_memory(error);
    if (released->n == 0 && holds->n_pending == 0)
        return 0;
    StoredHold hold = {0};
    TEXT_SET(hold.name, name);
    return begin_change(holds, &hold, false, error);
}

int holds_describe(const Holds *holds, HoldsReply *reply, Error *error) {
    uint64_t now = clock_usec(CLOCK_BOOTTIME);
    FOR_EACH(stored, *holds_list(holds)) {
        Hold *hold = LIST_APPEND(reply->hold_times);
        if (!hold || string_list_add(&reply->holds, stored->name) < 0)
            return fail_memory(error);
        TEXT_SET(hold->name, stored->name);
        hold->since_at = stored->since_at;
        hold->age_usec = stored->since_usec ? less_by(now, stored->since_usec)
                                            : less_by(unix_time(), stored->since_at) * SEC;
        if (stored->until_usec)
            hold->remaining_usec = MAX(less_by(stored->until_usec, now), 1);
    }
    return 0;
}

void holds_init(Holds *holds, StoreThread *store, struct event *changed, struct event *published) {
    *holds = (Holds){.store = store, .changed = changed, .published = published};
    holds->expiry = must_make_timer(event_get_base(changed), on_expiry, holds);
    file_read_text("/proc/sys/kernel/random/boot_id", holds->boot_id, sizeof holds->boot_id);
    store_list_holds(store->store, holds->boot_id, &holds->stored);
    await_expiry(holds);
}
