#include "daemon/registry/answers.h"

#include "base/text.h"
#include "daemon/device/postgres.h"
#include "daemon/registry/installations.h"
#include "daemon/registry/stale.h"
#include "daemon/registry/wanted.h"
#include "training/sustained.h"

const DeviceResults *registry_results(const Registry *registry, const Facts *facts) {
    return snapshot_recognise(&registry->store->snapshot, &facts->device);
}

static const Recommendation *find_exact(const DeviceResults *results,
                                        const WorkloadOptions *options) {
    Workload workload = workload_from_options(options);
    return device_find_answer(results, &workload);
}

/* One that was measured on a busy drive counts only if there is no other. */
static const Recommendation *find_newest(const DeviceResults *results,
                                         const WorkloadOptions *options) {
    const Recommendation *busy = NULL;
    FOR_EACH(answer, results->answers) {
        if (!workload_matches(&answer->workload, options))
            continue;
        if (!was_busy(&answer->warnings))
            return answer;
        busy = busy ?: answer;
    }
    return busy;
}

static const KnobSet *knobs_of(const WorkloadOptions *options) {
    const Profile *profile = profile_find(options->profile);
    return profile ? profile->knobs : NULL;
}

static const Recommendation *find_configured(const DeviceResults *results,
                                             const MountConfig *config,
                                             const WorkloadOptions *wanted) {
    /* A section for one consumer says nothing of what another should get. */
    if (knobs_of(&config->workload) != knobs_of(wanted))
        return NULL;
    WorkloadOptions options = workload_overlay(&config->workload, wanted);
    if (config->job_options.n == 0 || options.profile[0])
        return find_exact(results, &options);
    /* Until tunectl autotune has described the mount's job, the job tuned last stands for it. */
    TEXT_SET(options.profile, TRAINING_PROFILE);
    return options.io_size ? NULL : find_newest(results, &options);
}

static const Recommendation *find_pinned(const DeviceResults *results,
                                         const WorkloadOptions *options) {
    FOR_EACH(answer, results->answers)
        if (answer->pinned && workload_matches(&answer->workload, options))
            return answer;
    return NULL;
}

/* Among those that match: a pinned one, else the configured workload, else the default one, else
 * the newest. The default one gives way to a quiet one if it was measured on a busy drive. */
static const Recommendation *choose_answer(const DeviceResults *results, const MountConfig *config,
                                           const WorkloadOptions *wanted) {
    const Recommendation *answer = config ? find_configured(results, config, wanted) : NULL;
    const Recommendation *pinned = find_pinned(results, wanted);
    if (answer && (answer->pinned || !pinned))
        return answer;
    if (pinned)
        return pinned;
    const Recommendation *usual = find_exact(results, wanted);
    const Recommendation *newest = find_newest(results, wanted);
    if (usual && (!was_busy(&usual->warnings) || !newest || was_busy(&newest->warnings)))
        return usual;
    return newest;
}

static void add_postgres_facts(const Registry *registry, const PostgresServer *server,
                               Present *present) {
    const Installation *installation = installations_find(registry, server);
    if (installation) {
        present->postgres_major = installation->major;
        present->postgres_gone = installation->gone;
    }
    present->readahead_known = readahead_find(present->device, &present->readahead_bytes);
}

int registry_judge(const Registry *registry, const Facts *facts, Recommendation *recommendation) {
    /* Kernel names move from boot to boot, and so does the id of an array that is made again. */
    TEXT_SET(recommendation->device.id, facts->device.id);
    if (facts->device.name[0])
        TEXT_SET(recommendation->device.name, facts->device.name);
    Present present = {.device = &facts->device,
                       .kernel = registry->kernel,
                       .aio_max_nr = facts->aio_max_nr,
                       .time = unix_time(),
                       .max_age_usec = registry->config->max_age_usec};
    if (workload_is_postgres(&recommendation->workload))
        add_postgres_facts(registry, &recommendation->postgres.server, &present);
    return stale_check(recommendation, &present);
}

int registry_recall(const Registry *registry, const Facts *facts, const Recommendation *stored,
                    Recommendation *ret, Error *error) {
    SCOPED(Recommendation) copy = {0};
    if (schema_copy(&Recommendation_schema, stored, &copy) < 0 ||
        registry_judge(registry, facts, &copy) < 0)
        return fail_memory(error);
    step_use_sustained(&copy.step, &copy.gain_over_default,
                       &registry_results(registry, facts)->sustained);
    *ret = copy;
    copy = (Recommendation){0};
    return 0;
}

/* Whether the result is given in place of the configured one, and not because it was asked for. */
static bool stands_in(const MountConfig *config, const Query *query, const Workload *workload) {
    WorkloadOptions spelled_out = query->workload;
    /* Some formats name the engine by themselves, and other knobs are always asked for by name. */
    spelled_out.engine = 0;
    if (!workload_has_aio(workload))
        spelled_out.profile[0] = '\0';
    if (!config || !schema_equal(&WorkloadOptions_schema, &spelled_out, &(WorkloadOptions){0}))
        return false;
    return mount_wants_other(config, workload);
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
    SCOPED(Recommendation) found = {0};
    int r = registry_recall(registry, facts, answer, &found, error);
    if (r < 0)
        return r;
    if (stands_in(config, query, &found.workload) &&
        add_warning(&found.warnings, OTHER_WORKLOAD, "%s",
                    OTHER_WORKLOAD_TEXT(config, &found.workload, found.pinned)) < 0)
        return fail_memory(error);
    *ret = found;
    found = (Recommendation){0};
    return 0;
}
