/* Exporting this host's answers, and importing another's. */
#include "base/files.h"
#include "base/text.h"
#include "daemon/registry/registry.h"
#include "render/names.h"

int registry_export(const Registry *registry, const Facts *facts, const char *mount, Export *export,
                    Error *error) {
    FOR_EACH(known, export->results)
        if (streq(known->recommendation.device.id, facts->device.id))
            return 0;
    AnswerList answers = {0};
    int r = store_list_answers(registry->store, facts->device.id, &answers, error);
    for (size_t i = 0; r == 0 && i < answers.n; i++) {
        if (!workload_has_aio(&answers.items[i].workload))
            continue;
        Exported *result = LIST_APPEND(export->results);
        r = result ? registry_recall(registry, facts, answers.items[i].run, &result->recommendation,
                                     error)
                   : fail_memory(error);
        if (r == 0)
            TEXT_SET(result->mount, mount);
    }
    free(answers.items);
    return r;
}

/* It names our device. The firmware, filesystem, queue and kernel stay the other host's, so that
 * the result is stale here if they differ. */
static int adopt(const Recommendation *foreign, const Device *ours, Recommendation *ret) {
    Recommendation adopted = *foreign;
    adopted.status = STATUS_FRESH;
    adopted.stale_reasons = (StringList){0};
    adopted.source = SOURCE_IMPORTED;
    adopted.run = 0;
    adopted.device = *ours;
    TEXT_SET(adopted.device.firmware, foreign->device.firmware);
    TEXT_SET(adopted.device.filesystem, foreign->device.filesystem);
    TEXT_SET(adopted.device.queue, foreign->device.queue);
    return schema_copy(&Recommendation_schema, &adopted, ret);
}

static int conclude(Arrival *arrival, ImportOutcome outcome, uint64_t run, const char *message,
                    Error *error) {
    arrival->outcome = outcome;
    arrival->run = run;
    return (arrival->message = strdup(message)) ? 0 : fail_memory(error);
}

static bool same_result(const Recommendation *a, const Recommendation *b) {
    return a->measured_at == b->measured_at && setting_equal(a->setting, b->setting) &&
           schema_equal(&Rate_schema, &a->read, &b->read) &&
           schema_equal(&Rate_schema, &a->write, &b->write);
}

static const char *find_obstacle(const Recommendation *foreign, const Facts *facts) {
    if (foreign->workload.mode == MODE_TOGETHER)
        return "it was measured together with other devices";
    if (foreign->measured_at > unix_time() + DAY / SEC)
        return "it is dated in the future; check both hosts' clocks";
    if (foreign->workload.engine == ENGINE_LIBAIO && facts->aio_max_nr &&
        aio_events(aio_from_setting(foreign->setting), foreign->workload.ranks) > facts->aio_max_nr)
        return "its setting does not fit this host's fs.aio-max-nr";
    return NULL;
}

/* Adds a run to `runs` if the result is to be stored. */
static int weigh(const Registry *registry, const Export *export, const Recommendation *foreign,
                 const Facts *facts, Arrival *arrival, RunList *runs, Error *error) {
    const char *obstacle = find_obstacle(foreign, facts);
    if (obstacle)
        return conclude(arrival, IMPORT_REFUSED, 0, obstacle, error);
    FOR_EACH(run, *runs)
        if (streq(run->recommendation.device.id, facts->device.id) &&
            workload_equal(&run->recommendation.workload, &foreign->workload))
            return conclude(arrival, IMPORT_KEPT, 0,
                            "an earlier result of this export went to the same device", error);

    SCOPED(Recommendation) standing = {0};
    SCOPED(Recommendation) here = {0};
    int r =
        store_find_answer(registry->store, facts->device.id, &foreign->workload, &standing, error);
    if (r < 0)
        return r;
    if (adopt(foreign, &facts->device, &here) < 0 || registry_judge(registry, facts, &here) < 0 ||
        registry_judge(registry, facts, &standing) < 0)
        return fail_memory(error);

    bool fresh = standing.run && standing.status == STATUS_FRESH && !was_busy(&standing.warnings);
    if (standing.run && same_result(&standing, &here))
        return conclude(arrival, IMPORT_UNCHANGED, standing.run,
                        "the device has this result already", error);
    if (standing.run && was_busy(&here.warnings) && !was_busy(&standing.warnings))
        return conclude(arrival, IMPORT_KEPT, standing.run,
                        "the import was measured on a busy drive", error);
    if (fresh && standing.source != SOURCE_IMPORTED)
        return conclude(arrival, IMPORT_KEPT, standing.run,
                        "the device has a fresh measurement of its own", error);
    if (standing.run && here.status == STATUS_STALE)
        return conclude(arrival, IMPORT_KEPT, standing.run,
                        PATH("the import would be stale here: %s", here.stale_reasons.items[0]),
                        error);
    if (fresh && standing.measured_at > here.measured_at)
        return conclude(arrival, IMPORT_KEPT, standing.run, "the device has a newer import", error);

    Run *run = LIST_APPEND(*runs);
    if (!run || adopt(foreign, &facts->device, &run->recommendation) < 0)
        return fail_memory(error);
    run->explanation = (Explanation){.reason = REASON_IMPORTED, .ending = ENDING_DECIDED};
    TEXT_SET(run->host.name, export->host);
    TEXT_SET(run->host.kernel, foreign->kernel);
    return conclude(arrival, IMPORT_IMPORTED, 0,
                    here.status == STATUS_STALE ? PATH("from %s, and stale here: %s", export->host,
                                                       here.stale_reasons.items[0])
                                                : PATH("from %s", export->host),
                    error);
}

static int import_one(Registry *registry, const Export *export, const Recommendation *foreign,
                      const Entry *only, ImportReply *reply, RunList *runs, Error *error) {
    Error mismatch = {"no directory is registered here; name one with --to"};
    size_t before = reply->results.n;
    FOR_EACH(item, registry->entries) {
        Entry *entry = *item;
        if (entry->state != ENTRY_PRESENT || (only && entry != only))
            continue;
        const Facts *facts = entry_facts(entry, less_by(now_usec(), 100 * MSEC));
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
        int r = weigh(registry, export, foreign, facts, arrival, runs, error);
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

int registry_import(Registry *registry, const Export *export, const Entry *only, ImportReply *reply,
                    Error *error) {
    SCOPED(RunsReply) accepted = {0};
    int r = 0;
    for (size_t i = 0; r == 0 && i < export->results.n; i++)
        r = import_one(registry, export, &export->results.items[i].recommendation, only, reply,
                       &accepted.runs, error);
    if (r < 0 || accepted.runs.n == 0 ||
        (r = store_add_runs(registry->store, accepted.runs, error)) < 0)
        return r;
    const Run *run = accepted.runs.items;
    FOR_EACH(arrival, reply->results)
        if (arrival->outcome == IMPORT_IMPORTED)
            arrival->run = run++->recommendation.run;
    event_active(registry->changed, 0, 0);
    return 0;
}
