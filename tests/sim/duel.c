#include "tests/sim/duel.h"

#include "render/contrast.h"

static int run(void *userdata, Point *point, Allowance allowance, Sample *ret, Error *error) {
    Sim *sim = userdata;
    Trial trial = {PHASE_RATE, point->direction, point->aio, sim->spec.transfer_bytes};
    if (point->direction == DIRECTION_WRITE)
        trial.bytes = MIN(trial.bytes, allowance.write_bytes);
    int r = sim_trial(sim, &trial, allowance.deadline_usec, error);
    *ret = (Sample){(double)trial.bytes, 1, (double)trial.duration_usec};
    return r;
}

Comparison sim_compare(Sim *sim, Aio a, Aio b) {
    Point points[] = {
        {DIRECTION_READ, a}, {DIRECTION_WRITE, a}, {DIRECTION_READ, b}, {DIRECTION_WRITE, b}};
    Rounds rounds = {points,      LENGTH(points),
                     MOST_ROUNDS, sim_now(sim) + 12 * SEC,
                     3 * GIB,     {random_next(&sim->random)},
                     run,         sim_now,
                     sim};
    if (rounds_run(&rounds, &(Error){0}) < 0)
        abort();
    Ratio ratio = points_ratio(points, points + 2, 2);
    return (Comparison){contrast_of(ratio), ratio};
}
