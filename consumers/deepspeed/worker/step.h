/* Predicts a training job's step with the setting that its own sweep recommends. */
#pragma once

#include "consumers/deepspeed/worker/trial.h"

/* Sets what a sweep must leave of its budgets for step_predict(). */
void step_reserve(Training *training);

/* Fills in the recommendation's step from its rates and gain, and from a few more trials. */
int step_predict(Training *training, Result *found, Error *error);
