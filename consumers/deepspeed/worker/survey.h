/* A survey measures what any job's forecast needs. It looks for the drive's cliff, lets the search
 * find good settings for a usual job, and then times a few settings with files of every size. */
#pragma once

#include "consumers/deepspeed/worker/trial.h"

/* Sets its budgets. */
void survey_plan(uint32_t ranks, Needs *needs);

/* Comes between the fill and the search. */
int survey_begin(Training *training, Error *error);

/* Completes the search's result. */
int survey_conclude(Training *training, Result *found, Error *error);
