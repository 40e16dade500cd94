/* The jobs that measure fixed points: a benchmark, and a comparison. */
#pragma once

#include "measure/runner/runner.h"

int bench_job_plan(const JobSpec *job, Needs *ret, Error *error);

/* Adds a run with the study. */
int bench_job_run(Runner *runner, RunList *runs, Error *error);
