/* How often check and compare raise a false alarm on simulated drives that have not changed. */
#include <stdio.h>

#include "stats/trend.h"
#include "tests/sim/duel.h"

enum { FIRST_SEED = 10001, DRIVES = 200, CHECKS = 10 };

/* Turn 0 is a sweep, and the rest are checks of its setting, each under noise of its own. */
static Aio measure(uint64_t seed, size_t turn, Aio setting,
                   Rate readings[DIRECTION_END][CHECKS + 1]) {
    CLEANUP(sim_done) Sim sim;
    CLEANUP(outcome_clear) Outcome outcome = {0};
    sim_init(&sim, drive_draw(seed), turn + 1);
    if (turn > 0) {
        sim.spec.transfer_bytes = 170 * MIB;
        spec_make_verification(&sim.spec, setting);
    }
    if (sim_sweep(&sim, &outcome, &(Error){0}) < 0)
        abort();
    FOR_EACH_DIRECTION(d)
        readings[d][turn] = outcome.rates[d];
    return outcome.aio;
}

int main(void) {
    unsigned first = 0, checks = 0, comparisons = 0;
    for (uint64_t seed = FIRST_SEED; seed < FIRST_SEED + DRIVES; seed++) {
        Rate readings[DIRECTION_END][CHECKS + 1];
        Aio setting = measure(seed, 0, (Aio){0}, readings);
        for (size_t turn = 1; turn <= CHECKS; turn++) {
            measure(seed, turn, setting, readings);
            bool alarm = false;
            FOR_EACH_DIRECTION(d)
                alarm |= check_verdict_is_bad(trend_judge(readings[d], turn + 1).verdict);
            checks += alarm;
            first += alarm && turn == 1;

            CLEANUP(sim_done) Sim sim;
            sim_init(&sim, drive_draw(seed), turn);
            comparisons += sim_compare(&sim, setting, setting).verdict <= CONTRAST_SLOWER;
        }
    }
    printf("check, after one sweep: %u of %d\ncheck, all: %u of %d\ncompare: %u of %d\n", first,
           DRIVES, checks, DRIVES * CHECKS, comparisons, DRIVES * CHECKS);
    return 0;
}
