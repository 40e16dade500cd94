/* One rank's part of a model: its share of each tensor, the sub-groups that the optimizer updates,
 * and which parameters are on the drive. The rules are those of DeepSpeed 0.19.6's stage 3. */
#pragma once

#include "consumers/deepspeed/training.h"

typedef struct Tensor {
    TensorRun kind;
    uint64_t share; /* The elements that one rank holds. */
    bool in_cpu;    /* Its sub-group fits in offload_param.max_in_cpu. */
} Tensor;

/* The tensors from `first` up to `end` that have this role. */
typedef struct SubGroup {
    size_t first, end;
    TensorRole role;
    uint64_t elements;
    bool in_cpu;
} SubGroup;

typedef struct Partition {
    const TrainingJob *job;
    LIST(Tensor) tensors;
    LIST(SubGroup) sub_groups;
    uint64_t largest_sub_group; /* In elements. */

    /* With the setting: the smallest file, and what each file's size is a multiple of. */
    uint64_t least_bytes, unit_bytes;
} Partition;

#define FOR_EACH_IN_SUB_GROUP(tensor, partition, group)                    \
    for (Tensor *tensor = (partition)->tensors.items + (group)->first;     \
         (tensor) < (partition)->tensors.items + (group)->end; (tensor)++) \
        if ((tensor)->kind.role == (group)->role)

/* The job must have passed training_check(). Of the setting, the threads and the block count. */
Partition partition_make(const TrainingJob *job, uint32_t ranks, Aio setting);
void partition_done(Partition *partition);

static inline uint32_t tensor_number(const Partition *partition, const Tensor *tensor) {
    return (uint32_t)(tensor - partition->tensors.items);
}

/* Each of these gives the size of a file, or 0 where the tensor stays in memory. */
uint64_t padded_file_bytes(const Partition *partition, uint64_t tensor_bytes);
uint64_t cut_file_bytes(const Partition *partition, uint64_t tensor_bytes);
uint64_t state_file_bytes(const Partition *partition, const SubGroup *group);
uint64_t gradient_file_bytes(const Partition *partition, const Tensor *tensor);
uint64_t parameter_file_bytes(const Partition *partition, const Tensor *tensor);
/* At start-up, also a parameter that ends up in max_in_cpu gets a file. */
uint64_t initial_file_bytes(const Partition *partition, const Tensor *tensor);
