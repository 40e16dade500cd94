#include "daemon/registry/import.h"

#include "base/files.h"
#include "base/text.h"
#include "daemon/common/log.h"
#include "daemon/registry/answers.h"
#include "model/names.h"

/* The results of one import are held against one reading of the facts, as far as can be. */
#define FACTS_LAST_USEC (100 * MSEC)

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

static int conclude(Arrival *arrival, ImportOutcome outcome, uint64_t run, const char *message,
                    Error *error) {
    arrival->outcome = outcome;
    arrival->run = run;
    arrival->message = strdup(message);
    return arrival->message ? 0 : fail_memory(error);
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

static uint64_t pending_id(const Registry *registry, const RunList *runs, const Run *run) {
    return registry->store->snapshot.last_run + 1 + (uint64_t)(run - runs->items);
}

/* Two drives of one kind may each bring a result. Returns 1 if `here`, which is the last arrival's,
 * is the better, and then empties `pending` for it. */
static int displace_pending(const Registry *registry, const Facts *facts, Run *pending,
                            const Result *here, ImportReply *reply, const RunList *runs,
                            Error *error) {
    static const char message[] = "another result of this export went to the same device";
    SCOPED(Result) rival = {0};
    if (adopt(&pending->result, &facts->device, &rival) < 0 ||
        registry_judge(registry, facts, &rival) < 0)
        return fail_memory(error);
    if (same_result(&rival, here) || find_reason_to_keep(&rival, here, error))
        return conclude(&reply->results.items[reply->results.n - 1], IMPORT_KEPT, 0, message,
                        error);
    FOR_EACH(earlier, reply->results) {
        if (earlier->run != pending_id(registry, runs, pending))
            continue;
        free(TAKE(earlier->message));
        if (conclude(earlier, IMPORT_KEPT, 0, message, error) < 0)
            return -ENOMEM;
    }
    Run_clear(pending);
    *pending = (Run){0};
    return 1;
}

/* Concludes the last arrival, and adds a run to `runs` if the result is to be stored. */
static int weigh(const Registry *registry, const Export *export, const Result *foreign,
                 const Facts *facts, ImportReply *reply, RunList *runs, Error *error) {
    Arrival *arrival = &reply->results.items[reply->results.n - 1];
    const char *obstacle = find_obstacle(foreign, facts);
    if (obstacle)
        return conclude(arrival, IMPORT_REFUSED, 0, obstacle, error);

    SCOPED(Result) here = {0};
    if (adopt(foreign, &facts->device, &here) < 0 || registry_judge(registry, facts, &here) < 0)
        return fail_memory(error);
    const Result *stored = device_find_answer(registry_results(registry, facts), &foreign->workload,
                                              result_variant(foreign));
    if (stored) {
        SCOPED(Result) standing = {0};
        int r = registry_recall(registry, facts, stored, &standing, error);
        if (r < 0)
            return r;
        if (same_result(&standing, &here))
            return conclude(arrival, IMPORT_UNCHANGED, standing.run,
                            "the device has this result already", error);
        const char *reason = find_reason_to_keep(&standing, &here, error);
        if (reason)
            return conclude(arrival, IMPORT_KEPT, standing.run, reason, error);
    }

    Run *run = find_pending(runs, &here);
    if (run) {
        int r = displace_pending(registry, facts, run, &here, reply, runs, error);
        if (r <= 0)
            return r;
    } else {
        run = LIST_APPEND(*runs);
    }
    if (!run || adopt(foreign, &facts->device, &run->result) < 0)
        return fail_memory(error);
    run->explanation = (Explanation){.reason = REASON_IMPORTED, .ending = ENDING_DECIDED};
    TEXT_SET(run->host.name, export->host);
    TEXT_SET(run->host.kernel, foreign->kernel);
    const char *message =
        here.status == STATUS_STALE
            ? PATH("from %s, and stale here: %s", export->host, here.stale_reasons.items[0])
            : PATH("from %s", export->host);
    return conclude(arrival, IMPORT_IMPORTED, pending_id(registry, runs, run), message, error);
}

static int import_one(Registry *registry, const Export *export, const Result *foreign,
                      const Entry *only, ImportReply *reply, RunList *runs, Error *error) {
    Error mismatch = {"no directory is registered here; name one with --to"};
    size_t before = reply->results.n;
    FOR_EACH(item, registry->entries) {
        Entry *entry = *item;
        if (entry->state != ENTRY_PRESENT || (only && entry != only))
            continue;
        const Facts *facts = entry_facts(entry, less_by(now_usec(), FACTS_LAST_USEC));
        const char *difference = device_kind_differs(&foreign->device, &facts->device);
        if (difference) {
            error_format(
                &mismatch, "it is for another %s: it was measured on (%s), and %s is on (%s)",
                difference, KIND_TEXT(&foreign->device), entry->path, KIND_TEXT(&facts->device));
            continue;
        }
        Arrival *arrival = LIST_APPEND(reply->results);
        if (!arrival || !(arrival->path = strdup(entry->path)))
            return fail_memory(error);
        arrival->workload = foreign->workload;
        int r = weigh(registry, export, foreign, facts, reply, runs, error);
        if (r < 0)
            return r;
    }
    if (reply->results.n > before)
        return 0;
    Arrival *arrival = LIST_APPEND(reply->results);
    if (!arrival)
        return fail_memory(error);
    arrival->workload = foreign->workload;
    return conclude(arrival, IMPORT_REFUSED, 0, mismatch.message, error);
}

typedef struct ImportWrite {
    StoreTask task;
    RunsReply accepted;
} ImportWrite;

static void import_write_free(ImportWrite *write) {
    RunsReply_clear(&write->accepted);
    free(write);
}
DEFINE_CLEANUP(ImportWrite *, import_write_free)

static int write_import(StoreTask *task, Store *store, Error *error) {
    return store_add_runs(store, ((ImportWrite *)task)->accepted.runs, error);
}

static void on_import_written(StoreTask *task, int result, const Error *error) {
    if (result < 0)
        log_line(LOG_WARNING, "cannot store an import: %s", error->message);
    import_write_free((ImportWrite *)task);
}

int registry_import(Registry *registry, const ImportRequest *request, const Entry *only,
                    ImportReply *reply, Error *error) {
    const Export *export = &request->export;
    CLEANUP(import_write_freep) ImportWrite *write = calloc(1, sizeof *write);
    if (!write)
        return fail_memory(error);
    FOR_EACH(result, export->results) {
        int r = import_one(registry, export, &result->result, only, reply, &write->accepted.runs,
                           error);
        if (r < 0)
            return r;
    }
    if (write->accepted.runs.n == 0)
        return 0;
    FOR_EACH(run, write->accepted.runs)
        if (request->label[0])
            TEXT_SET(run->result.label, request->label);
    write->task =
        (StoreTask){.access = STORE_WRITE_RESULTS, .run = write_import, .done = on_import_written};
    store_thread_add(registry->store, &TAKE(write)->task);
    return 0;
}
