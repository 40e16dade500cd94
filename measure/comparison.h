/* The job of tunectl compare, once its sides' workloads are open. */
#pragma once

#include "measure/strategies/gain.h"

/* Runs the sides in shuffled turns, and fills in the study's table, verdict and differences. */
int comparison_run(Runner *runner, Compared sides[SIDE_END], Study *study, Error *error);
