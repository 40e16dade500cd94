#include "measure/strategies/rounds.h"

int rounds_run_next(Rounds *rounds, Error *error) {
    if (rounds->n == MOST_ROUNDS)
        return 0;
    AUTO_FREE size_t *order = calloc(rounds->n_sides + 1, sizeof *order);
    if (!order)
        return fail_memory(error);
    for (size_t side = 0; side < rounds->n_sides; side++)
        order[side] = side;
    random_shuffle(&rounds->runner->random, order, rounds->n_sides);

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
