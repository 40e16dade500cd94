/* What the workloads with the aio knobs share: which settings can run here, and the budgets. */
#pragma once

#include "measure/runner/workload.h"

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

uint32_t aio_count_candidates(const JobPlan *plan, bool (*counts)(Setting setting));

/* A file and a buffer of this size for each client, and the default budgets of the job's mode. */
Needs aio_needs(const JobSpec *job, uint64_t file_bytes);

/* Sets the hints for a search. Each guess gets overlap_events. */
void aio_set_hints(const Aio *guesses, size_t n, OpenWorkload *ret);
