/* Importing another host's answers. */
#include "base/files.h"
#include "daemon/registry/registry.h"
#include "model/names.h"

/* The results of one import are held against one reading of the facts, as far as can be. */
#define FACTS_LAST_USEC (100 * MSEC)

typedef struct Import {
    Registry *registry;
    const ImportRequest *request;
    ArrivalList *arrivals;
    RunList *accepted; /* The runs to store. */
} Import;

/* What becomes of one result on one device. */
typedef struct Fate {
    ImportOutcome outcome;
    uint64_t run;
    Error why;
} Fate;

/* It names our device. The firmware, filesystem, queue and kernel stay the other host's, so that
 * the result is stale here if they differ. */
static int adopt(const Result *foreign, const Device *ours, Result *ret) {
    Result adopted = *foreign;
    adopted.status = STATUS_FRESH;
    adopted.stale_reasons = (StringList){0};
    adopted.source = SOURCE_IMPORTED;
    adopted.run = 0;
    adopted.pinned = false;
    adopted.device = *ours;
    TEXT_SET(adopted.device.firmware, foreign->device.firmware);
    TEXT_SET(adopted.device.filesystem, foreign->device.filesystem);
    TEXT_SET(adopted.device.queue, foreign->device.queue);
    return schema_copy(&Result_schema, &adopted, ret);
}

static int conclude(Fate *ret, ImportOutcome outcome, uint64_t run, const char *why) {
    ret->outcome = outcome;
    ret->run = run;
    error_format(&ret->why, "%s", why);
    return 0;
}

static bool same_result(const Result *a, const Result *b) {
    return a->measured_at == b->measured_at && setting_equal(a->setting, b->setting) &&
           schema_equal(&Rate_schema, &a->read, &b->read) &&
           schema_equal(&Rate_schema, &a->write, &b->write);
}

static const char *find_obstacle(const Result *foreign, const Facts *facts) {
    if (foreign->workload.mode == MODE_TOGETHER)
        return "it was measured together with other devices";
    if (foreign->measured_at > unix_time() + DAY / SEC)
        return "it is dated in the future; check both hosts' clocks";
    if (facts->aio_max_nr && result_aio_events(foreign) > facts->aio_max_nr)
        return "its setting does not fit this host's fs.aio-max-nr";
    return NULL;
}

/* Why the device keeps the answer that it has, or NULL if the import is better. */
static const char *find_reason_to_keep(const Result *standing, const Result *here, Error *buffer) {
    bool standing_was_busy = was_busy(&standing->warnings);
    bool fresh = standing->status == STATUS_FRESH && !standing_was_busy;
    if (standing->pinned)
        return "the device's answer is pinned";
    if (was_busy(&here->warnings) && !standing_was_busy)
        return "the import was measured on a busy drive";
    if (fresh && standing->source != SOURCE_IMPORTED)
        return "the device has a fresh measurement of its own";
    if (here->status == STATUS_STALE) {
        error_format(buffer, "the import would be stale here: %s", here->stale_reasons.items[0]);
        return buffer->message;
    }
    if (fresh && standing->measured_at > here->measured_at)
        return "the device has a newer import";
    return NULL;
}

/* The result of this call that is to be stored for the same device and workload, if any. */
static Run *find_pending(const RunList *runs, const Result *here) {
    FOR_EACH(run, *runs)
        if (streq(run->result.device.id, here->device.id) &&
            workload_equal(&run->result.workload, &here->workload) &&
            streq(result_variant(&run->result), result_variant(here)))
            return run;
    return NULL;
}

static uint64_t pending_id(const Import *import, const Run *run) {
    return import->registry->store->snapshot.last_run + 1 +
           (uint64_t)(run - import->accepted->items);
}

/* Two drives of one kind may each bring a result. Returns 1 if `here` is the better, and then
 * empties `pending` for it. */
static int displace_pending(const Import *import, const Facts *facts, Run *pending,
                            const Result *here, Fate *ret) {
    static const char message[] = "another result of this export went to the same device";
    SCOPED(Result) rival = {0};
    if (adopt(&pending->result, &facts->device, &rival) < 0 ||
        registry_judge(import->registry, facts, &rival) < 0)
        return -ENOMEM;
    if (same_result(&rival, here) || find_reason_to_keep(&rival, here, &ret->why))
        return conclude(ret, IMPORT_KEPT, 0, message);
    FOR_EACH(earlier, *import->arrivals) {
        if (earlier->run != pending_id(import, pending))
            continue;
        earlier->outcome = IMPORT_KEPT;
        earlier->run = 0;
        if (text_replace(&earlier->message, message) < 0)
            return -ENOMEM;
    }
    Run_clear(pending);
    return 1;
}

/* Adds a run if the result is to be stored. The only failure is -ENOMEM. */
static int weigh(const Import *import, const Result *foreign, const Facts *facts, Fate *ret) {
    const Registry *registry = import->registry;
    const char *obstacle = find_obstacle(foreign, facts);
    if (obstacle)
        return conclude(ret, IMPORT_REFUSED, 0, obstacle);

    SCOPED(Result) here = {0};
    if (adopt(foreign, &facts->device, &here) < 0 || registry_judge(registry, facts, &here) < 0)
        return -ENOMEM;
    const Result *stored = device_find_answer(registry_results(registry, facts), &foreign->workload,
                                              result_variant(foreign));
    if (stored) {
        SCOPED(Result) standing = {0};
        if (registry_recall(registry, facts, stored, &standing, &ret->why) < 0)
            return -ENOMEM;
        if (same_result(&standing, &here))
            return conclude(ret, IMPORT_UNCHANGED, standing.run,
                            "the device has this result already");
        const char *reason = find_reason_to_keep(&standing, &here, &ret->why);
        if (reason)
            return conclude(ret, IMPORT_KEPT, standing.run, reason);
    }

    Run *pending = find_pending(import->accepted, &here);
    int r = pending ? displace_pending(import, facts, pending, &here, ret) : 1;
    if (r <= 0)
        return r;
    Run *run = pending ?: LIST_APPEND(*import->accepted);
    if (!run || adopt(foreign, &facts->device, &run->result) < 0)
        return -ENOMEM;
    const char *host = import->request->export.host;
    run->explanation = (Explanation){.reason = REASON_IMPORTED, .ending = ENDING_DECIDED};
    TEXT_SET(run->host.name, host);
    TEXT_SET(run->host.kernel, foreign->kernel);
    if (import->request->label[0])
        TEXT_SET(run->result.label, import->request->label);
    const char *staleness = here.status == STATUS_STALE
                                ? PATH(", and stale here: %s", here.stale_reasons.items[0])
                                : "";
    return conclude(ret, IMPORT_IMPORTED, pending_id(import, run),
                    PATH("from %s%s", host, staleness));
}

static int add_arrival(ArrivalList *arrivals, const Result *foreign, char *path, Fate *fate) {
    Arrival borrowed = {.outcome = fate->outcome,
                        .path = path,
                        .workload = foreign->workload,
                        .run = fate->run,
                        .message = fate->why.message};
    Arrival *arrival = LIST_APPEND(*arrivals);
    return arrival ? schema_copy(&Arrival_schema, &borrowed, arrival) : -ENOMEM;
}

static int import_one(const Import *import, const Result *foreign, const Entry *only) {
    Fate refusal = {.outcome = IMPORT_REFUSED,
                    .why = {"no directory is registered here; name one with --to"}};
    size_t before = import->arrivals->n;
    FOR_EACH_LINKED(entry, &import->registry->entries) {
        if (entry->state != ENTRY_PRESENT || (only && entry != only))
            continue;
        const Facts *facts = entry_facts(entry, less_by(now_usec(), FACTS_LAST_USEC));
        const char *difference = device_kind_differs(&foreign->device, &facts->device);
        Fate fate;
        if (difference)
            error_format(
                &refusal.why, "it is for another %s: it was measured on (%s), and %s is on (%s)",
                difference, KIND_TEXT(&foreign->device), entry->path, KIND_TEXT(&facts->device));
        else if (weigh(import, foreign, facts, &fate) < 0 ||
                 add_arrival(import->arrivals, foreign, entry->path, &fate) < 0)
            return -ENOMEM;
    }
    return import->arrivals->n > before ? 0
                                        : add_arrival(import->arrivals, foreign, NULL, &refusal);
}

static void write_import(Store *store, void *data) {
    SCOPED(RunList) accepted = *(RunList *)data;
    FOR_EACH(run, accepted)
        store_add_run(store, run);
}

int registry_import(Registry *registry, const ImportRequest *request, const Entry *only,
                    ImportReply *reply, Error *error) {
    SCOPED(RunList) accepted = {0};
    Import import = {.registry = registry,
                     .request = request,
                     .arrivals = &reply->results,
                     .accepted = &accepted};
    FOR_EACH(exported, request->export.results)
        if (import_one(&import, &exported->result, only) < 0)
            return fail_memory(error);
    if (accepted.n == 0)
        return 0;
    StoreTask task = {
        .access = STORE_WRITE_RESULTS, .run = write_import, .purpose = "store an import"};
    int r = store_thread_add(registry->store, task, &accepted, sizeof accepted, error);
    if (r == 0)
        TAKE_STRUCT(accepted);
    return r;
}
