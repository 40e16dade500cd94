/* Predicts a training job's step with the recommended setting. */
#pragma once

#include "consumers/deepspeed/worker/trial.h"

/* What a sweep must leave of its budgets for step_predict(). */
uint64_t step_reserved_usec(const Runner *runner, const Training *training);
uint64_t step_reserved_write_bytes(const Runner *runner, const Training *training);

/* Fills in the recommendation's step from its rates and gain, and from a few more trials. */
int step_predict(Runner *runner, Training *training, Result *found, Error *error);
