/* What lasts of a step: a sweep writes too little to fill a drive's write cache, and a training run
 * fills it at once. */
#pragma once

#include "consumers/deepspeed/training.h"

/* A step whose writes come in so many bursts, once the cache is as full as every step leaves it. */
StepBaseline step_past_cliff(StepBaseline step, uint32_t write_bursts, const Sustained *sustained);

/* Slows a step, and its gain over the defaults, to the write rate that the device sustains. It does
 * nothing to an empty step, or to one that has such a rate already. */
void step_use_sustained(Step *step, Ratio *gain, const Sustained *sustained);

/* The same for a result's step. Then it sets what follows from the step's times: whether it has an
 * upper bound, when its first step is paid for, and how long it takes with the job's compute. */
void step_complete(Result *result, const Sustained *sustained);
