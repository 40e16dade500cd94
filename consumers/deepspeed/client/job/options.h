/* The options that describe a DeepSpeed job, for every verb that takes one. */
#pragma once

#include "client/cli/options.h"
#include "consumers/deepspeed/client/config/config.h"
#include "consumers/deepspeed/training.h"

/* model_options has --model, --parameters and --nodes, for a verb whose operand is the config.
 * training_options has --ds-config, --max-block and --endurance, and goes with model_options. */
extern const Option model_options[], training_options[];

static inline bool model_options_given(const Arguments *arguments) {
    return option_text(arguments, "model") || option_text(arguments, "parameters");
}

/* Describes the job of a config that has been read from `path`, and says on stderr what it had to
 * assume. `ranks` are those of one node, and 0 counts as 1. -EINVAL for wrong usage. */
int training_from_config(const Arguments *arguments, const DsConfig *config, const char *path,
                         uint32_t ranks, TrainingJob *ret, Error *error);

/* As training_from_config(), for --ds-config. Without that option it leaves the job empty.
 * `ret_paths` may be NULL; it gets the config's nvme_path, or both if they differ. */
int training_options_read(const Arguments *arguments, uint32_t ranks, TrainingJob *ret,
                          StringList *ret_paths, Error *error);
