/* The jobs that stand for any job, where none is named. */
#pragma once

#include "consumers/deepspeed/training.h"

/* A survey searches for the two that are named: one has the widest range of files, and the other
 * reads small ones. */
enum { MIXED_FILES_JOB = 0, SMALL_FILES_JOB = 4, USUAL_JOBS = 6 };

/* Its files are whole pages for any threads, so no sector size refuses them. The caller clears it.
 */
TrainingJob usual_job(size_t index, uint32_t ranks);
