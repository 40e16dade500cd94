/* Two settings in shuffled turns, in each stream of a workload. */
#pragma once

#include "measure/strategies/rounds.h"
#include "measure/strategies/sweep.h"

enum { SIDE_A, SIDE_B, SIDE_END };

typedef struct Pairs {
    Sweep *sweeps[SIDE_END]; /* Mostly one and the same. Their streams are alike. */
    Setting settings[SIDE_END];

    Rounds rounds[MAX_STREAMS];
    Series speeds[MAX_STREAMS][SIDE_END];
} Pairs;

/* Runs one more pair in a stream. Each trial has its side's bytes, and a deadline after `usec`.
 * Returns 1 if both gave a rate. */
int pairs_run_next(Pairs *pairs, size_t stream, const uint64_t bytes[SIDE_END], double usec);

/* B's speed over A's in the whole work, where B has the speeds of its sweep. Zeros if some stream
 * has had no pair. */
Ratio pairs_ratio(const Pairs *pairs);

/* A side of a comparison. The sides have two workloads only to compare mounts or engines. */
typedef struct Compared {
    const OpenWorkload *workload;
    Setting setting;
    Rate rates[MAX_STREAMS]; /* What pairs_compare() found. */
} Compared;

/* B's speed over A's, with its 95% interval. */
typedef struct Ratios {
    Ratio whole, streams[MAX_STREAMS];
} Ratios;

/* Spends the runner's budgets, less what A's workload has reserved, on pairs. It fails if some
 * stream gets none. */
int pairs_compare(Runner *runner, Compared sides[SIDE_END], Ratios *ret, Error *error);
