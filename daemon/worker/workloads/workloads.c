#include "daemon/worker/workloads/workloads.h"

#define PROFILE(name) extern const WorkloadOps name##_workload;
#include "profiles/profiles.def"
#undef PROFILE

/* In the order of `profiles`. */
#define PROFILE(name) &name##_workload,
static const WorkloadOps *const workloads[] = {
#include "profiles/profiles.def"
};

const WorkloadOps *workload_of(const Profile *profile) {
    for (size_t i = 0; i < LENGTH(workloads); i++)
        if (profiles[i] == profile)
            return workloads[i];
    return NULL;
}
