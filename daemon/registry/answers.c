#include "daemon/registry/answers.h"

#include "base/text.h"
#include "daemon/registry/stale.h"

const DeviceResults *registry_results(const Registry *registry, const Facts *facts) {
    return snapshot_find_device(&registry->store->snapshot, facts->device.id);
}

static const Recommendation *find_exact(const DeviceResults *results,
                                        const WorkloadOptions *options) {
    Workload workload = workload_from_options(options);
    return device_find_answer(results, &workload);
}

/* Among those that match: the configured workload, else the default one, else the newest. */
static const Recommendation *choose_answer(const DeviceResults *results, const MountConfig *config,
                                           const WorkloadOptions *wanted) {
    if (config) {
        WorkloadOptions configured = workload_overlay(&config->workload, wanted);
        const Recommendation *for_mount = find_exact(results, &configured);
        if (for_mount)
            return for_mount;
    }
    const Recommendation *with_defaults = find_exact(results, wanted);
    if (with_defaults)
        return with_defaults;
    FOR_EACH(answer, results->answers)
        if (workload_matches(&answer->workload, wanted))
            return answer;
    return NULL;
}

int registry_judge(const Registry *registry, const Facts *facts, Recommendation *recommendation) {
    /* Kernel names move from boot to boot. */
    if (facts->device.name[0])
        TEXT_SET(recommendation->device.name, facts->device.name);
    Present present = {.device = &facts->device,
                       .kernel = registry->kernel,
                       .aio_max_nr = facts->aio_max_nr,
                       .time = unix_time(),
                       .max_age_usec = registry->config->max_age_usec};
    return stale_check(recommendation, &present);
}

int registry_recall(const Registry *registry, const Facts *facts, const Recommendation *stored,
                    Recommendation *ret, Error *error) {
    SCOPED(Recommendation) copy = {0};
    if (schema_copy(&Recommendation_schema, stored, &copy) < 0 ||
        registry_judge(registry, facts, &copy) < 0)
        return fail_memory(error);
    *ret = copy;
    copy = (Recommendation){0};
    return 0;
}

int registry_answer(const Registry *registry, const Facts *facts, const MountConfig *config,
                    const Query *query, Recommendation *ret, Error *error) {
    const DeviceResults *results = registry_results(registry, facts);
    if (results->answers.n == 0)
        return fail(error, ENODATA, "no result for %s yet; run tunectl sweep on a directory there",
                    query->path);
    const Recommendation *answer = choose_answer(results, config, &query->workload);
    if (!answer)
        return fail(error, ENODATA,
                    "no result for %s with this workload yet; run tunectl sweep on a directory "
                    "there, with the same options",
                    query->path);
    return registry_recall(registry, facts, answer, ret, error);
}
