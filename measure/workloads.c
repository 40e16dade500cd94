#include "measure/workloads.h"

#define CONSUMER(name) extern const WorkloadOps name##_workload;
#include "consumers/consumers.def"
#undef CONSUMER

/* In the order of `consumers`. */
#define CONSUMER(name) &name##_workload,
static const WorkloadOps *const workloads[] = {
#include "consumers/consumers.def"
};

const WorkloadOps *workload_of(const Consumer *consumer) {
    for (size_t i = 0; i < LENGTH(workloads); i++)
        if (consumers[i] == consumer)
            return workloads[i];
    return NULL;
}
