/* One setting's speed over another's, from pairs of trials in shuffled turns. */
#pragma once

#include "measure/strategies/sweep.h"

/* What the pairs must show for the pick to stand. */
typedef enum Demand {
    DEMAND_NOTHING,
    DEMAND_NO_LOSS, /* A gain of at least 1. */
    DEMAND_PROOF,   /* An interval that lies wholly above 1. */
} Demand;

/* The gain of `pick` over `base`, from short trials of both, back to back. It goes on, as the
 * budgets allow, while more pairs could meet the demand. Zeros if it could not be measured. */
int gain_measure(Sweep *sweep, Setting pick, Setting base, Demand demand, Ratio *ret);

enum { SIDE_A, SIDE_B, SIDE_END };

/* A side of a comparison. The sides have two workloads only to compare mounts or engines. */
typedef struct Compared {
    const OpenWorkload *workload;
    Setting setting;
    Rate rates[MAX_STREAMS]; /* What gain_compare() found. */
} Compared;

/* B's speed over A's, with its 95% interval. */
typedef struct Ratios {
    Ratio whole, streams[MAX_STREAMS];
} Ratios;

/* Spends the runner's budgets, less what A's workload has reserved, on pairs. It fails if some
 * stream gets none. */
int gain_compare(Runner *runner, Compared sides[SIDE_END], Ratios *ret, Error *error);
