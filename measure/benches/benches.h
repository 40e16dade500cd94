/* The jobs that run a benchmark. */
#pragma once

#include "measure/benches/bench.h"

/* NULL if there is none of this kind. */
const BenchOps *bench_find(const char *kind);

/* Adds the study. */
int bench_job_run(const BenchOps *ops, Runner *runner, RunList *runs, Error *error);
