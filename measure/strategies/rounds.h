/* Sides that take turns in shuffled order, so that all of them meet the same noise. */
#pragma once

#include "measure/runner/runner.h"
#include "stats/series.h"

typedef struct Rounds {
    Runner *runner;
    size_t n_sides;
    /* Runs a side's trial in round `n`. Returns 1 for the round to go on, and 0 to abandon it. */
    int (*take_turn)(void *state, size_t side, Error *error);
    void *state;

    size_t n;      /* The rounds that are complete. */
    uint64_t usec; /* What they took. */
} Rounds;

/* Runs one more round, up to MOST_ROUNDS. Returns 1 if it was completed. */
static inline int rounds_run_next(Rounds *rounds, Error *error) {
    if (rounds->n == MOST_ROUNDS)
        return 0;
    AUTO_FREE size_t *order = runner_shuffle(rounds->runner, rounds->n_sides);
    uint64_t start_usec = runner_now(rounds->runner);
    for (size_t turn = 0; turn < rounds->n_sides; turn++) {
        int r = rounds->take_turn(rounds->state, order[turn], error);
        if (r <= 0)
            return r;
    }
    rounds->n++;
    rounds->usec += runner_now(rounds->runner) - start_usec;
    return 1;
}

/* Whether one more like those so far would take no longer than this. */
static inline bool rounds_next_fits(const Rounds *rounds, double usec) {
    return (double)rounds->usec <= usec * (double)rounds->n;
}
