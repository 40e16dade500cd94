/* Which aio settings can run on this host and device. Every workload with those knobs needs it. */
#pragma once

#include "measure/runner/plan.h"

/* The user named these settings, so none is left out just for being unwise. */
static inline bool aio_settings_are_given(const JobSpec *job) {
    return job->type != JOB_TYPE_SWEEP || grid_size(&job->grid) > 0;
}

/* Drops the candidates that need more cores or aio events than there are, with a warning, and sets
 * the plan's `bulk` and `defaults_fit`. */
int aio_limits_apply(const PlanInput *input, JobPlan *plan, Error *error);

/* The deepest queue that a rank's n-th thread needs for any setting of the plan. Returns their sum.
 */
uint64_t aio_limits_depths(const JobPlan *plan, uint32_t ret[MAX_THREADS]);

/* Refuses a block size that the device cannot do. An alignment of 0 is unknown. */
int aio_limits_check_alignment(const JobPlan *plan, uint32_t alignment, Error *error);
