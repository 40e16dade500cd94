/* Turns a forecast into the Step of a result, whether a job's own sweep or a survey gave it. */
#pragma once

#include "consumers/deepspeed/step/forecast.h"

/* What is known of a job with one setting. A setting with no timings has empty curves. */
typedef struct StepBasis {
    const TrainingJob *job;
    uint32_t ranks;
    Aio setting;
    const StepLoad *load;
    const StepCurves *curves;
    double new_seconds_per_byte; /* Of one rank's writes to new files. 0 if that is unknown. */
} StepBasis;

/* Sets the step's bytes, memory, streams and first step. Its seconds must be set. */
void step_summarize(const StepBasis *basis, Step *step);

/* Zeros if `seconds` is. */
StepBaseline step_baseline(const StepBasis *basis, double seconds);
