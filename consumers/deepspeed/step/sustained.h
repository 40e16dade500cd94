/* A sweep writes too little to fill a drive's write cache, and a training run fills it at once. */
#pragma once

#include "consumers/deepspeed/training.h"
#include "model/result.h"

/* Slows a step, and its gain over the defaults, to the write rate that a sustained sweep of the
 * same device found. It does nothing to an empty step, or to one that has such a rate already. */
void step_use_sustained(Step *step, Ratio *gain, const Sustained *sustained);
