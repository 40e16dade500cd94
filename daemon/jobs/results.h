/* A worker runs as its caller, so what it reports is checked before it is stored. */
#pragma once

#include "model/job_spec.h"

/* Whether the runs are for this job's devices, workload and kind, and for nothing else. */
bool results_are_valid(const JobSpec *job, const RunList *runs);
