/* What a job is asked to do. proto/internal.varlink documents each field of a JobSpec. */
#pragma once

#include "model/mount.h"

/* What a check may add to its writes, if the drive looks slow. */
#define CONFIRM_WRITE_BYTES GIB

/* As in "cannot VERB /mnt/nvme". */
static inline const char *job_spec_verb(const JobSpec *job) {
    if (job->type != JOB_TYPE_SWEEP)
        return "measure";
    return workload_runs_in_client(&job->workload) ? "tune" : "sweep";
}

/* The job's kind on the wire: "sweep", "check", "compare", or the name of a benchmark. */
static inline const char *job_spec_kind(const JobSpec *job) {
    return job->type == JOB_TYPE_BENCH ? job->bench : job_type_names[job->type];
}
