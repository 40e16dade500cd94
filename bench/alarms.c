/* How often check and compare raise a false alarm on simulated drives that have not changed. */
#include <stdio.h>

#include "stats/trend.h"
#include "tests/sim/duel.h"

enum { FIRST_SEED = 60001, DRIVES = 200, CHECKS = 10 };

/* The budgets of a daily check. */
#define CHECK_USEC (5 * SEC)
#define CHECK_WRITE_BYTES GIB

typedef Rate Readings[DIRECTION_END][CHECKS + 1];

/* Turn 0 is a sweep, and the rest are checks of its setting, each under noise of its own. */
static Setting measure(uint64_t seed, size_t turn, Setting setting, Readings readings) {
    CLEANUP(sim_done) Sim sim;
    sim_init(&sim, drive_draw(seed), turn + 1);
    if (turn > 0) {
        sim.job.type = JOB_TYPE_CHECK;
        sim.job.checked = setting;
        sim.job.time_usec = CHECK_USEC;
        sim.job.max_write_bytes = CHECK_WRITE_BYTES;
    }
    if (sim_run(&sim, &(Error){0}) < 0)
        abort();
    FOR_EACH_DIRECTION(d)
        readings[d][turn] = sim.result.rates[d - DIRECTION_READ];
    return sim.result.setting;
}

int main(void) {
    unsigned first = 0;
    unsigned checks = 0;
    unsigned comparisons = 0;
    for (uint64_t seed = FIRST_SEED; seed < FIRST_SEED + DRIVES; seed++) {
        Readings readings;
        Setting setting = measure(seed, 0, (Setting){0}, readings);
        for (size_t turn = 1; turn <= CHECKS; turn++) {
            measure(seed, turn, setting, readings);
            bool alarm = false;
            FOR_EACH_DIRECTION(d)
                alarm |= check_verdict_is_bad(trend_judge(readings[d], turn + 1).verdict);
            checks += alarm;
            first += alarm && turn == 1;

            CLEANUP(sim_done) Sim sim;
            sim_init(&sim, drive_draw(seed), turn);
            Aio aio = aio_from_setting(setting);
            comparisons += sim_compare(&sim, aio, aio).verdict <= CONTRAST_SLOWER;
        }
    }
    printf("check, after one sweep: %u of %d\ncheck, all: %u of %d\ncompare: %u of %d\n", first,
           DRIVES, checks, DRIVES * CHECKS, comparisons, DRIVES * CHECKS);
    return 0;
}
