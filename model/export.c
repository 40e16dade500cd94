#include "model/export.h"

#include "model/names.h"
#include "proto/json.h"

#define MAX_BYTES_PER_SECOND (1024 * GIB)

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

static const char *find_rate_fault(const Workload *workload, Rate read, Rate write, bool measured) {
    /* Only a transfer is told whether to write. */
    bool writes = workload->consumer[0] ? write.bytes_per_second > 0 : workload->write;
    bool reads = workload_runs_in_client(workload) ? read.bytes_per_second > 0 : workload->read;
    if (!rate_is_sane(read, measured && reads) || read.bytes_per_second > MAX_BYTES_PER_SECOND)
        return "read";
    if (!rate_is_sane(write, measured && writes) || write.bytes_per_second > MAX_BYTES_PER_SECOND)
        return "write";
    return NULL;
}

static const char *find_fault(const Result *found) {
    if (!found->status)
        return "recommendation";
    const char *fault = find_rate_fault(&found->workload, found->read, found->write, true);
    if (fault)
        return fault;
    if (!gain_is_sane(found->gain_over_default))
        return "gain_over_default";
    fault = result_find_fault(found);
    if (fault)
        return fault;
    if (aio_from_setting(found->setting).block_size %
        MAX(found->device.sector_size, MIN_BLOCK_SIZE))
        return "aio.block_size";
    if (workload_check(&found->workload, &found->inputs, &(Error){0}) < 0)
        return "workload";
    return found->device.model[0] ? NULL : "device.model";
}

static const char *find_check_fault(const ExportedCheck *exported) {
    const Check *check = &exported->check;
    const char *fault =
        find_rate_fault(&check->workload, check->read, check->write, !check->failure[0]);
    return fault || exported->device.model[0] ? fault : "device.model";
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
    return COMPARE(((const Exported *)a)->result.run, ((const Exported *)b)->result.run);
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

static bool is_same_kind(const Device *a, const Device *b) {
    return !device_kind_differs(a, b);
}

static bool is_array_of_same_drives(const Device *a, const Device *b) {
    return a->layout[0] && b->layout[0] && streq(a->model, b->model) &&
           a->sector_size == b->sector_size;
}

static int fail_no_result(const Export *export, const Device *device, Error *error) {
    const Device *other = NULL;
    FOR_EACH(result, export->results) {
        other = other ?: &result->result.device;
        if (is_same_kind(&result->result.device, device))
            return fail(error, ENOTSUP,
                        "the export of %s has no result for this workload that was measured alone "
                        "on a quiet drive",
                        export->host);
    }
    if (!other)
        return fail(error, ENOTSUP, "the export of %s holds no result", export->host);
    return fail(error, ENOTSUP, "the export of %s is for another %s: (%s), and this is (%s)",
                export->host, device_kind_differs(other, device), KIND_TEXT(other),
                KIND_TEXT(device));
}

static void offer_results(const Export *export, const Device *device,
                          bool (*is_alike)(const Device *, const Device *), Choice *choice) {
    FOR_EACH(exported, export->results) {
        const Result *result = &exported->result;
        bool is_usable = result->workload.mode != MODE_TOGETHER && !was_busy(&result->warnings);
        if (is_usable && is_alike(&result->device, device))
            choice_offer(choice, result);
    }
}

int peer_result_choose(const Export *export, const Device *device, PeerUse use, Choice *choice,
                       Error *error) {
    offer_results(export, device, is_same_kind, choice);
    if (!choice->best && use == PEER_FOR_CHECK)
        offer_results(export, device, is_array_of_same_drives, choice);
    return choice->best ? 0 : fail_no_result(export, device, error);
}
