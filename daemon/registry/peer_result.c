#include "daemon/registry/peer_result.h"

#include "render/names.h"

static bool is_usable(const Recommendation *result) {
    return result->workload.mode != MODE_TOGETHER && !was_busy(&result->warnings);
}

static bool is_array_of_same_drives(const Device *a, const Device *b) {
    return a->layout[0] && b->layout[0] && streq(a->model, b->model) &&
           a->sector_size == b->sector_size;
}

static int fail_no_result(const Export *export, const Device *device, Error *error) {
    if (export->results.n == 0)
        return fail(error, ENOTSUP, "the export of %s holds no result", export->host);
    FOR_EACH(result, export->results)
        if (!device_kind_differs(&result->recommendation.device, device))
            return fail(error, ENOTSUP,
                        "the export of %s has no result for this workload that was measured alone "
                        "on a quiet drive",
                        export->host);
    const Device *other = &export->results.items[0].recommendation.device;
    return fail(error, ENOTSUP, "the export of %s is for another %s: (%s), and this is (%s)",
                export->host, device_kind_differs(other, device), KIND_TEXT(other),
                KIND_TEXT(device));
}

int peer_result_for_seed(const Export *export, const Device *device, const Workload *workload,
                         const Recommendation **ret, Error *error) {
    FOR_EACH(exported, export->results) {
        const Recommendation *result = &exported->recommendation;
        if (is_usable(result) && workload_equal(&result->workload, workload) &&
            !device_kind_differs(&result->device, device)) {
            *ret = result;
            return 0;
        }
    }
    return fail_no_result(export, device, error);
}

int peer_result_for_check(const Export *export, const Device *device,
                          const WorkloadOptions *options, const Workload *preferred,
                          const Recommendation **ret, Error *error) {
    const Recommendation *best = NULL;
    int best_score = -1;
    FOR_EACH(exported, export->results) {
        const Recommendation *result = &exported->recommendation;
        bool same_kind = !device_kind_differs(&result->device, device);
        if (!is_usable(result) || !workload_matches(&result->workload, options) ||
            (!same_kind && !is_array_of_same_drives(&result->device, device)))
            continue;
        /* The kind of drive counts for more than the workload. */
        int score = 2 * same_kind + workload_equal(&result->workload, preferred);
        if (score > best_score) {
            best = result;
            best_score = score;
        }
    }
    if (!best)
        return fail_no_result(export, device, error);
    *ret = best;
    return 0;
}
