/* The jobs that run a consumer's workload: a sweep, a check and a comparison. */
#pragma once

#include "measure/runner/runner.h"

int consumer_job_plan(const PlanInput *input, JobPlan *plan, Needs *ret, Error *error);

/* Adds a recommendation for each directory. `standing` is the present one's setting, or zeros.
 * A job of the type `check` measures only its own setting. */
int consumer_job_sweep(Runner *runner, Setting standing, RunList *runs, Error *error);

/* Adds a study with the rates. The daemon, which has the history, gives the verdict. */
int consumer_job_check(Runner *runner, RunList *runs, Error *error);

/* Measures the job as a check, and adds a recommendation if the rates are those of `known`, which
 * is of another device of the same model. -EDOM if they are not. */
int consumer_job_verify(Runner *runner, const Result *known, RunList *runs, Error *error);

/* Adds a study of the job's two sides. */
int consumer_job_compare(Runner *runner, RunList *runs, Error *error);
