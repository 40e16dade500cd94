/* A job's setting and step, from the survey of a drive. It is pure, and runs anywhere. */
#pragma once

#include "consumers/deepspeed/survey/table.h"

/* One kind of drive. */
typedef struct Surveyed {
    const Result *result; /* It has the survey. */
    Sustained sustained;  /* The most that any sweep has found of the drive's cliff. */
} Surveyed;

/* Gives the setting that loses least on any of the drives: for the job, or if that is empty, for
 * any usual job. The result has the facts of the slowest drive. -ENODATA names what the surveys did
 * not measure, and -ENOTSUP says why the job can run with none of their settings. */
int survey_advise(const Surveyed *drives, size_t n_drives, const TrainingJob *job, uint32_t ranks,
                  Result *ret, Error *error);
