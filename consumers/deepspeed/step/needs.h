/* What one rank of a job needs of memory, of swap buffers and of the drive's space. */
#pragma once

#include "consumers/deepspeed/training.h"

/* The buffers that it locks. */
uint64_t training_locked_bytes(const TrainingJob *job, uint32_t ranks);

/* The tensors that stay in memory only because the block is larger than 1 MiB. */
uint64_t training_unswapped_bytes(const TrainingJob *job, uint32_t ranks, Aio setting);

/* The swap files, in the nvme_path of each offload. */
typedef struct SwapSpace {
    uint64_t optimizer_bytes, parameter_bytes;
} SwapSpace;

SwapSpace training_swap_space(const TrainingJob *job, uint32_t ranks);

/* The least offload_optimizer.buffer_count that DeepSpeed runs with. */
uint32_t training_buffers_needed(const TrainingJob *job, uint32_t ranks);

/* Adds a warning for each count or size of buffers that stops the job, with the least that runs.
 * They are few_buffers and small_buffers, and one code may come twice. */
void training_check_buffers(const TrainingJob *job, uint32_t ranks, Aio setting,
                            WarningList *warnings);
