/* What a DeepSpeed config says of a job's I/O. */
#pragma once

#include "consumers/deepspeed/client/config/config.h"
#include "consumers/deepspeed/training.h"

/* What the config's "auto" values and batch sizes are worked out from. */
typedef struct JobContext {
    uint64_t hidden_size, world_size;
} JobContext;

/* Sets the job's sub_group_size, offloads and checkpoints. Adds a sentence to `assumptions` for
 * each value that only the trainer knows. -EBADMSG for a bad value, and -ENOTSUP for a config that
 * swaps nothing. */
int offload_read(const DsConfig *config, JobContext context, TrainingJob *job,
                 StringList *assumptions, Error *error);
