/* The second part of a check. One dip must not drain a node, so a drive that looks slow gets fresh
 * trials, until it shows its old speed or has stayed slow for long enough. */
#pragma once

#include "measure/strategies/sweep.h"

/* Holds the rates of the check's first part against the job's `level` and `against`, and updates
 * them with any trials that this takes. That part began at `start_usec`. */
int watch_run(Sweep *sweep, uint64_t start_usec, Rate rates[MAX_STREAMS]);
