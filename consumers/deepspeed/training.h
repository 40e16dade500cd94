/* A DeepSpeed job and its options. proto/org.aiotune.tuner.varlink documents a TrainingJob. */
#pragma once

#include "consumers/transfer/consumer.h"

#define TRAINING_CONSUMER "deepspeed"

static inline bool training_is_set(const TrainingJob *job) {
    return job->tensors.n > 0;
}

static inline bool training_is_pipelined(const TrainingJob *job) {
    return job->optimizer.pipeline_read || job->optimizer.pipeline_write;
}

/* What the schema cannot check: the totals, and that something is offloaded. -EINVAL. */
int training_check(const TrainingJob *job, Error *error);

uint64_t training_parameters(const TrainingJob *job);

/* Jobs with the same digest do the same I/O, given the same ranks. */
enum { TRAINING_DIGEST_SIZE = 17 };
const char *training_digest(const TrainingJob *job, char *buffer);
#define TRAINING_DIGEST(job) training_digest((job), (char[TRAINING_DIGEST_SIZE]){0})

/* Slows a step, and its gain over the defaults, to the write rate that a sustained sweep of the
 * same device found. It does nothing to an empty step, or to one that has such a rate already. */
void step_use_sustained(Step *step, Ratio *gain, const Sustained *sustained);

extern const Option training_options[];

/* The end of that table, for a verb that is given the config in another way. */
enum { FIRST_MODEL_OPTION = 3 };
#define MODEL_OPTIONS (&training_options[FIRST_MODEL_OPTION])

static inline bool model_options_given(const Arguments *arguments) {
    return option_text(arguments, "model") || option_text(arguments, "parameters");
}

/* -EINVAL unless exactly one option gives the model. */
int model_options_check(const Arguments *arguments, Error *error);
