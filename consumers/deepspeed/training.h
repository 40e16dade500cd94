/* A DeepSpeed job. proto/org.aiotune.tuner.varlink documents each field of a TrainingJob. */
#pragma once

#include "consumers/transfer/consumer.h"

#define TRAINING_CONSUMER "deepspeed"

static inline bool training_is_set(const TrainingJob *job) {
    return job->tensors.n > 0;
}

/* What the schema cannot check: the totals, and that something is offloaded. -EINVAL. */
int training_check(const TrainingJob *job, Error *error);

uint64_t training_parameters(const TrainingJob *job);

/* Jobs with the same digest do the same I/O, given the same ranks. */
enum { TRAINING_DIGEST_SIZE = 17 };
const char *training_digest(const TrainingJob *job, char *buffer);
#define TRAINING_DIGEST(job) training_digest((job), (char[TRAINING_DIGEST_SIZE]){0})

/* "6.74B parameters, optimizer offload". Jobs with the same digest have the same label. */
enum { TRAINING_LABEL_SIZE = 96 };
const char *training_label(const TrainingJob *job, char *buffer);
#define TRAINING_LABEL(job) training_label((job), (char[TRAINING_LABEL_SIZE]){0})
