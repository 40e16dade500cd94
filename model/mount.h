/* Small questions about jobs and mounts. */
#pragma once

#include "model/findings.h"
#include "model/run.h"

static inline bool job_has_ended(JobState state) {
    return state >= JOB_DONE;
}

/* The answer that the mount's state is about: that of its section's consumer. NULL if that has
 * other knobs than aio, and no result yet. */
Result *mount_own_answer(Mount *mount);

/* What the mount's section asks for. Zeros if it has none. */
Section mount_section(const Mount *mount);

/* Whether its section's options name files, which tunectl must read to know its job. */
bool mount_reads_files(const Mount *mount);
