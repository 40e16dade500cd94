/* What other offload options would do to a step. */
#pragma once

#include "consumers/deepspeed/step/forecast.h"

/* Adds to the step each change of sub_group_size, pipeline_* and buffer_count that would change its
 * seconds by more than 10%, and that saves time or memory. `curves` are those of the setting. */
int step_add_variants(const TrainingJob *job, uint32_t ranks, Aio setting, uint32_t sector_bytes,
                      const StepCurves *curves, Step *step);
