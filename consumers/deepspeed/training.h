/* A DeepSpeed job and its options. proto/org.aiotune.tuner.varlink documents a TrainingJob. */
#pragma once

#include "consumers/transfer/consumer.h"

#define TRAINING_CONSUMER "deepspeed"

/* DeepSpeed never swaps a tensor that is smaller than this, or than a block. */
#define LEAST_SWAPPED_BYTES MIB

/* DeepSpeed's defaults. */
#define DEFAULT_SUB_GROUP_SIZE 1000000000
#define DEFAULT_OPTIMIZER_BUFFERS 4

#define ROLE_TRAINED ((TensorRole)0)

static inline bool role_is_trained(TensorRole role) {
    return role == ROLE_TRAINED || role == ROLE_NO_DECAY;
}

static inline bool training_is_recorded(const TrainingJob *job) {
    return job->recorded.files.n > 0;
}

/* A sweep or a result of this consumer with no job is a survey. */
static inline bool training_is_set(const TrainingJob *job) {
    return job->tensors.n > 0 || training_is_recorded(job);
}

static inline bool training_is_pipelined(const TrainingJob *job) {
    return job->optimizer.pipeline_read || job->optimizer.pipeline_write;
}

/* What the schema cannot check: the totals, and that something is offloaded. -EINVAL. */
int training_check(const TrainingJob *job, Error *error);

uint64_t training_parameters(const TrainingJob *job);
uint64_t training_trained_parameters(const TrainingJob *job);

/* Whether both describe tensors that DeepSpeed treats alike, whatever their counts. */
bool tensor_runs_alike(const TensorRun *a, const TensorRun *b);

/* Jobs with the same digest do the same I/O, given the same ranks. */
enum { TRAINING_DIGEST_SIZE = 17 };
const char *training_digest(const TrainingJob *job, char *buffer);
#define TRAINING_DIGEST(job) training_digest((job), (char[TRAINING_DIGEST_SIZE]){0})

extern const Option training_options[];

/* The end of that table, for a verb that is given the config in another way. */
enum { FIRST_MODEL_OPTION = 3 };
#define MODEL_OPTIONS (&training_options[FIRST_MODEL_OPTION])

static inline bool model_options_given(const Arguments *arguments) {
    return option_first_given(arguments, MODEL_OPTIONS);
}

/* -EINVAL unless they describe one job. */
int model_options_check(const Arguments *arguments, Error *error);
