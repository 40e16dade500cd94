#include "model/peer_result.h"

#include "model/names.h"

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
        if (is_same_kind(&result->result.device, device))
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
