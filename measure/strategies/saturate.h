/* Uses up a drive's write cache or its burst credits, so that trials see the sustained rate. */
#pragma once

#include "measure/strategies/sweep.h"

typedef struct SoakBudget {
    uint64_t end_usec;
    uint64_t write_bytes; /* With all that the job has written before. 0: most of the job's own. */
} SoakBudget;

/* Writes without a break until the rate has dropped and held, or the budget is spent. Returns 1 if
 * it held. Nothing is refilled afterwards. */
int saturate_find_cliff(Sweep *sweep, Setting bulk, SoakBudget budget, Sustained *ret);

/* Runs without a break until the rate has dropped and held, or most of the budget is spent. It
 * writes, unless the workload only reads. Sets the runner's `refill`, which lasts until
 * sweep_done(). */
int saturate_until_settled(Sweep *sweep, Setting bulk);

/* Runs until it is past a cliff that an earlier sweep found, and notes if the drive has slowed. */
int saturate_past(Sweep *sweep, const Sustained *cliff);
