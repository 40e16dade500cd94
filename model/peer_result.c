#include "model/peer_result.h"

#include "base/text.h"
#include "model/names.h"

static bool is_usable(const Result *result) {
    return result->workload.mode != MODE_TOGETHER && !was_busy(&result->warnings);
}

static bool is_same_kind(const Device *a, const Device *b) {
    return !device_kind_differs(a, b);
}

static bool is_array_of_same_drives(const Device *a, const Device *b) {
    return a->layout[0] && b->layout[0] && streq(a->model, b->model) &&
           a->sector_size == b->sector_size;
}

static int fail_no_result(const Export *export, const Device *device, Error *error) {
    if (export->results.n == 0)
        return fail(error, ENOTSUP, "the export of %s holds no result", export->host);
    FOR_EACH(result, export->results)
        if (!device_kind_differs(&result->result.device, device))
            return fail(error, ENOTSUP,
                        "the export of %s has no result for this workload that was measured alone "
                        "on a quiet drive",
                        export->host);
    const Device *other = &export->results.items[0].result.device;
    return fail(error, ENOTSUP, "the export of %s is for another %s: (%s), and this is (%s)",
                export->host, device_kind_differs(other, device), KIND_TEXT(other),
                KIND_TEXT(device));
}

static void offer_results(const Export *export, const Device *device,
                          bool (*is_alike)(const Device *, const Device *), Choice *choice) {
    FOR_EACH(exported, export->results) {
        const Result *result = &exported->result;
        if (is_usable(result) && is_alike(&result->device, device))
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

static bool has_kind(const ExportedList *list, const Device *device) {
    FOR_EACH(exported, *list)
        if (is_same_kind(&exported->result.device, device))
            return true;
    return false;
}

static int keep_chosen(const Export *export, const Result *chosen, ExportedList *kept) {
    FOR_EACH(known, *kept)
        if (schema_equal(&Result_schema, &known->result, chosen))
            return 0;
    FOR_EACH(exported, export->results) {
        Exported *copy = &exported->result == chosen ? LIST_APPEND(*kept) : NULL;
        if (copy)
            return schema_copy(&Exported_schema, exported, copy);
    }
    return -ENOMEM;
}

int peer_results_narrow(Export *export, const Choice *choices, size_t n_choices) {
    SCOPED(Export) kept = {0};
    FOR_EACH(exported, export->results) {
        const Result *first = &exported->result;
        if (has_kind(&kept.results, &first->device))
            continue;
        for (size_t i = 0; i < n_choices; i++) {
            Choice choice = choices[i];
            offer_results(export, &first->device, is_same_kind, &choice);
            /* One result stays of each kind, so that a refusal can name what the export has. */
            if (keep_chosen(export, choice.best ?: first, &kept.results) < 0)
                return -ENOMEM;
        }
    }
    kept.version = export->version;
    TEXT_SET(kept.format, export->format);
    TEXT_SET(kept.host, export->host);
    Export_clear(export);
    *export = kept;
    kept = (Export){0};
    return 0;
}
