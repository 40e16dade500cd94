#include "daemon/registry/wanted.h"

#include "base/files.h"
#include "base/text.h"
#include "render/names.h"

static Workload wanted_workload(const MountConfig *config) {
    Workload wanted = workload_from_options(&config->workload);
    if (config->job_options.n > 0)
        TEXT_SET(wanted.profile, TRAINING_PROFILE);
    return wanted;
}

bool workloads_share_knobs(const Workload *a, const Workload *b) {
    return streq(a->profile, b->profile) || (workload_has_aio(a) && workload_has_aio(b));
}

bool mount_wants_other(const MountConfig *config, const Workload *workload) {
    Workload wanted = wanted_workload(config);
    if (!workloads_share_knobs(&wanted, workload))
        return false;
    /* Until tunectl autotune has described the section's job, any job may be it. */
    if (config->job_options.n > 0 && !wanted.job.digest[0])
        wanted.job = workload->job;
    return !workload_equal(&wanted, workload);
}

/* WORKLOAD_TEXT leaves out a single rank, which is often the very difference. */
static const char *with_ranks(const Workload *workload, char buffer[PATH_MAX]) {
    return path_format(buffer, "%s%s", WORKLOAD_TEXT(workload),
                       workload->ranks == 1 && workload_has_aio(workload) ? ", 1 rank" : "");
}

const char *other_workload_format(const MountConfig *config, const Workload *workload, bool pinned,
                                  char buffer[PATH_MAX]) {
    Workload wanted = wanted_workload(config);
    const char *remedy =
        pinned ? "it is pinned" : PATH("to measure that, run tunectl sweep %s", config->name);
    return path_format(buffer, "the result is for (%s), but [mount %s] is configured for (%s); %s",
                       with_ranks(workload, (char[PATH_MAX]){0}), config->name,
                       with_ranks(&wanted, (char[PATH_MAX]){0}), remedy);
}
