/* Which parameters a forward and a backward pass read from the drive, and how many swap buffers
 * that takes. It follows DeepSpeed 0.19.6's coordinator of partitioned parameters. */
#pragma once

#include "consumers/deepspeed/step/partition.h"

/* Gets each tensor whose read begins, and NULL for a wait for all that have begun. */
typedef void ReadVisitor(const Tensor *tensor, void *userdata);

void passes_visit_reads(const Partition *partition, ReadVisitor *visit, void *userdata);

/* A persistent parameter stays on the GPU between steps, so no pass reads it. */
static inline bool tensor_persists(const Partition *partition, const Tensor *tensor) {
    return tensor->kind.elements <= partition->job->parameters.persistence_threshold;
}

/* 0 if the job runs with its offload_param.buffer_count. If not, the least count that runs. */
uint32_t passes_buffers_lacking(const Partition *partition);

/* Whether the prefetch asks for one tensor twice in one list of reads, on which DeepSpeed aborts.
 * It takes two uses that are close together, as gradient checkpointing makes them. How far the
 * prefetch reaches is only approximated, so this may be wrong either way. */
bool passes_read_a_tensor_twice(const Partition *partition);
