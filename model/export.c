#include "model/export.h"

#include "base/text.h"
#include "proto/json.h"

#define MAX_BYTES_PER_SECOND (1024 * GIB)

const char *const import_outcome_names[] = {"", "imported", "unchanged", "kept", "refused", NULL};

/* clang-format off */
DEFINE_SCHEMA(Exported,
    FIELD(Exported, mount, AS_TEXT),
    RECOMMENDATION_FIELDS(Exported, OPTIONAL));

static DEFINE_SCHEMA(ExportedCheck,
    FIELD(ExportedCheck, mount, AS_TEXT),
    FIELD(ExportedCheck, device, OF(Device)),
    FIELD(ExportedCheck, check, OF(Check)),
    FIELD(ExportedCheck, busy, AS_BOOL),
    FIELD(ExportedCheck, burst, AS_BOOL));

static DEFINE_SCHEMA(ExportedSection,
    FIELD(ExportedSection, mount, AS_TEXT),
    FIELD(ExportedSection, section, OF(Section)));

DEFINE_SCHEMA(Export,
    FIELD(Export, format, AS_TEXT),
    FIELD(Export, version, AS_INT),
    FIELD(Export, host, AS_TEXT),
    LIST_FIELD(Export, results, MAX_EXPORT_RESULTS, OF(Exported)),
    LIST_FIELD(Export, checks, MAX_EXPORT_RESULTS, OF(ExportedCheck), OPTIONAL),
    LIST_FIELD(Export, sections, MAX_EXPORT_RESULTS, OF(ExportedSection), OPTIONAL),
    FIELD(Export, max_age_usec, AS_INT, OPTIONAL),
    FIELD(Export, ageless, AS_BOOL, OPTIONAL));

DEFINE_SCHEMA(ImportRequest,
    FIELD(ImportRequest, export, OF(Export)),
    FIELD(ImportRequest, path, AS_STRING, OPTIONAL),
    FIELD(ImportRequest, label, AS_TEXT, OPTIONAL));

static DEFINE_SCHEMA(Arrival,
    FIELD(Arrival, outcome, AS_ENUM, .names = import_outcome_names),
    FIELD(Arrival, path, AS_STRING, OPTIONAL),
    FIELD(Arrival, workload, OF(Workload)),
    FIELD(Arrival, run, AS_INT, OPTIONAL),
    FIELD(Arrival, message, AS_STRING));

DEFINE_SCHEMA(ExportReply,
    FIELD(ExportReply, export, OF(Export)),
    FIELD(ExportReply, next, AS_INT, OPTIONAL));

DEFINE_SCHEMA(ImportReply, LIST_FIELD(ImportReply, results, SIZE_MAX, OF(Arrival)));
/* clang-format on */

static int check_version(const char *format, int64_t version, Error *error) {
    if (!format || !streq(format, EXPORT_FORMAT) || version < 1)
        return fail(error, EINVAL, "it is not the output of tunectl export");
    if (version > EXPORT_VERSION)
        return fail(error, EINVAL,
                    "it is from a newer aiotune (format version %jd; this one knows up to %d); "
                    "upgrade aiotune",
                    (intmax_t)version, EXPORT_VERSION);
    return 0;
}

static bool step_is_sane(const Result *found) {
    const Step *step = &found->step;
    if (!training_is_set(&found->training))
        return step->seconds == 0;
    return step->seconds > 0 && step->low >= 0 && step->low <= step->seconds &&
           step->seconds <= step->high && step->written_bytes > 0;
}

static const char *find_fault_in_setting(const Result *found) {
    const Consumer *consumer = consumer_find(found->workload.consumer);
    if (!consumer)
        return "workload.profile";
    if (!consumer_has_knobs(consumer, found->setting.knobs))
        return workload_has_aio(&found->workload) ? "aio" : "setting";
    if (aio_from_setting(found->setting).block_size %
        MAX(found->device.sector_size, MIN_BLOCK_SIZE))
        return "aio.block_size";
    return recommendation_has_sane_server(found) ? NULL : "postgres";
}

static const char *find_fault(const Result *found) {
    if (!found->status)
        return "recommendation";
    bool has_aio = workload_has_aio(&found->workload);
    if (!rate_is_sane(found->read, found->workload.read) ||
        found->read.bytes_per_second > MAX_BYTES_PER_SECOND)
        return "read";
    bool writes = has_aio ? found->workload.write : found->write.bytes_per_second > 0;
    if (!rate_is_sane(found->write, writes) || found->write.bytes_per_second > MAX_BYTES_PER_SECOND)
        return "write";
    if (!gain_is_sane(found->gain_over_default))
        return "gain_over_default";
    const char *fault = find_fault_in_setting(found);
    if (fault)
        return fault;
    if (!found->workload.read && !found->workload.write)
        return "workload";
    if (workload_check_job(&found->workload, &found->training, &(Error){0}) < 0)
        return "training";
    if (!step_is_sane(found))
        return "step";
    return found->device.model[0] ? NULL : "device.model";
}

static const char *find_check_fault(const ExportedCheck *exported) {
    const Check *check = &exported->check;
    bool measured = !check->failure[0];
    if (!rate_is_sane(check->read, measured && check->workload.read) ||
        check->read.bytes_per_second > MAX_BYTES_PER_SECOND)
        return "read";
    if (!rate_is_sane(check->write, measured && check->workload.write) ||
        check->write.bytes_per_second > MAX_BYTES_PER_SECOND)
        return "write";
    return exported->device.model[0] ? NULL : "device.model";
}

int export_check(const Export *export, Error *error) {
    int r = check_version(export->format, export->version, error);
    for (size_t i = 0; r == 0 && i < export->results.n; i++) {
        const char *fault = find_fault(&export->results.items[i].result);
        if (fault)
            r = fail(error, EINVAL, "result %zu: %s is out of range", i + 1, fault);
    }
    for (size_t i = 0; r == 0 && i < export->checks.n; i++) {
        const char *fault = find_check_fault(&export->checks.items[i]);
        if (fault)
            r = fail(error, EINVAL, "check %zu: %s is out of range", i + 1, fault);
    }
    return r;
}

static int compare_runs(const void *a, const void *b) {
    uint64_t left = ((const Exported *)a)->result.run;
    uint64_t right = ((const Exported *)b)->result.run;
    return (left > right) - (left < right);
}

int export_parse(const char *text, Export *ret, Error *error) {
    AUTO_JSON json_object *object = NULL;
    int r = json_parse(text, strlen(text), JSON_DEFAULT_DEPTH, &object, error);
    /* First, since a later version may have another shape. */
    if (r == 0)
        r = check_version(json_object_get_string(json_object_object_get(object, "format")),
                          json_object_get_int64(json_object_object_get(object, "version")), error);
    if (r < 0)
        return r;
    json_object *results = json_object_object_get(object, "results");
    if (json_object_is_type(results, json_type_array) &&
        json_object_array_length(results) > MAX_EXPORT_RESULTS)
        return fail(
            error, EINVAL,
            "it has %zu results, and the limit is %d; split it, or export one mount at a time",
            json_object_array_length(results), MAX_EXPORT_RESULTS);
    r = schema_decode(&Export_schema, object, IGNORE_UNKNOWN, ret, error);
    if (r == -EINVAL)
        return fail(error, r, "%s is missing, mistyped or out of range", error->message);
    if (r < 0)
        return r;
    r = export_check(ret, error);
    if (r < 0)
        Export_clear(ret);
    /* Versions 1 and 2 list the newest first. */
    if (ret->results.n > 1)
        qsort(ret->results.items, ret->results.n, sizeof(Exported), compare_runs);
    return r;
}

const char *device_kind_differs(const Device *a, const Device *b) {
    if (!streq(a->model, b->model))
        return "model";
    if (!streq(a->layout, b->layout))
        return "array layout";
    if (a->size_bytes != b->size_bytes)
        return "capacity";
    return a->sector_size != b->sector_size ? "sector size" : NULL;
}
