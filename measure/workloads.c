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
    static const WorkloadOps unknown;
    size_t row = consumer_index(consumer);
    return row < LENGTH(workloads) ? workloads[row] : &unknown;
}
