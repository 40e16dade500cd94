/* Makes a training job from its config, its options, and the model that they name. */
#pragma once

#include "consumers/deepspeed/client/config/config.h"
#include "consumers/deepspeed/training.h"

/* Describes the job of a config that has been read from `path`, and says on stderr what it had to
 * assume. A recorded job may have no config, and then both are NULL. `ranks` are those of one node.
 * If they are 0, it sets them: to the recording's, or to 1. -EINVAL for wrong usage. */
int training_from_config(const Arguments *arguments, const DsConfig *config, const char *path,
                         uint32_t *ranks, TrainingJob *ret, Error *error);

/* -ENOTSUP if its transfers go to GPU memory, of which no result says anything. */
int training_refuse_gds(const DsConfig *config, Error *error);

/* What the config's "auto" values and batch sizes are worked out from. */
typedef struct JobContext {
    uint64_t hidden_size, world_size;
} JobContext;

/* Sets the job's sub_group_size and offloads. Adds a sentence to `assumptions` for
 * each value that only the trainer knows. -ENOTSUP for a config that swaps nothing, and -EBADMSG
 * for a bad value, in place of which the job has the default. */
int offload_read(const DsConfig *config, JobContext context, TrainingJob *job,
                 StringList *assumptions, Error *error);
