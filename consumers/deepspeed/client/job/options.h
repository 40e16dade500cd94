/* Makes a job from the options that describe it, and from the files that they name. */
#pragma once

#include "client/cli/options.h"
#include "consumers/deepspeed/client/config/config.h"
#include "consumers/deepspeed/consumer.h"
#include "consumers/deepspeed/training.h"

/* Describes the job of a config that has been read from `path`, and says on stderr what it had to
 * assume. `ranks` are those of one node, and 0 counts as 1. -EINVAL for wrong usage. */
int training_from_config(const Arguments *arguments, const DsConfig *config, const char *path,
                         uint32_t ranks, TrainingJob *ret, Error *error);
