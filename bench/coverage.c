/* How often each kind of printed 95% interval holds the truth, on simulated drives. */
#include <stdio.h>

#include "base/numbers.h"
#include "base/units.h"
#include "consumers/postgres/worker/rounds.h"
#include "tests/sim/checks.h"
#include "tests/sim/duel.h"
#include "tests/sim/job.h"

typedef struct Tally {
    const char *name;
    size_t held;
    LIST(double) widths;
} Tally;

enum {
    SWEEP_READ,
    SWEEP_WRITE,
    SWEEP_GAIN,
    LEADER,
    EFFECT,
    CHECK_RATE,
    CHECK_SHARE,
    BENCH_FIGURE,
    COMPARISON,
    JOB_STEP,
    JOB_GAIN,
    SCAN_RATE,
    SCAN_GAIN,
    KINDS
};

static Tally tallies[KINDS] = {
    [SWEEP_READ] = {"a sweep's read rate"},
    [SWEEP_WRITE] = {"a sweep's write rate"},
    [SWEEP_GAIN] = {"a sweep's gain"},
    [LEADER] = {"a leader's share of the fastest"},
    [EFFECT] = {"a knob's effect"},
    [CHECK_RATE] = {"a check's rate"},
    [CHECK_SHARE] = {"a check's share of normal"},
    [BENCH_FIGURE] = {"a benchmark's figure"},
    [COMPARISON] = {"a comparison's ratio"},
    [JOB_STEP] = {"a job's step"},
    [JOB_GAIN] = {"a job's gain"},
    [SCAN_RATE] = {"a PostgreSQL scan's rate"},
    [SCAN_GAIN] = {"a PostgreSQL scan's gain"},
};

/* A figure that is exact by definition, or was not measured, has no interval. */
static void count(size_t kind, double low, double truth, double high) {
    if (low >= high)
        return;
    double *width = LIST_APPEND(tallies[kind].widths);
    if (!width)
        abort();
    *width = sqrt(high / fmax(low, 1e-9)) - 1;
    tallies[kind].held += low <= truth && truth <= high;
}

static double noisy_rate(const Sim *sim, Setting setting, Direction direction) {
    return sim_true_rate(sim, setting, direction) * drive_noise_factor(&sim->drive);
}

static void count_explanation(const Sim *sim) {
    const Explanation *explanation = &sim->result.explanation;
    FOR_EACH(leader, explanation->leaders)
        count(LEADER, leader->of_best.low,
              sim_true_score(sim, leader->setting) /
                  sim_true_score(sim, explanation->leaders.items[0].setting),
              leader->of_best.high);
    double pick = sim_true_score(sim, explanation_pick(explanation, sim->result.setting));
    FOR_EACH(effect, explanation->effects)
        if (effect->changed_to.knobs)
            count(EFFECT, effect->of_pick.low, sim_true_score(sim, effect->changed_to) / pick,
                  effect->of_pick.high);
}

static Setting count_sweep(Drive drive) {
    CLEANUP(sim_done) Sim sim;
    sim_init(&sim, drive, 1);
    if (sim_run(&sim, &(Error){0}) < 0)
        abort();
    Setting pick = sim.result.setting;
    const Rate *rates = sim.result.rates;
    count(SWEEP_READ, (double)rates[0].low, noisy_rate(&sim, pick, DIRECTION_READ),
          (double)rates[0].high);
    count(SWEEP_WRITE, (double)rates[1].low, noisy_rate(&sim, pick, DIRECTION_WRITE),
          (double)rates[1].high);
    count(SWEEP_GAIN, sim.result.gain.low,
          sim_true_score(&sim, pick) / sim_true_score(&sim, knobs_defaults(&aio_knobs)),
          sim.result.gain.high);
    count_explanation(&sim);

    Patient patient = patient_of(&sim);
    Loss loss = patient_check(&patient, 1, 0);
    FOR_EACH_DIRECTION(d) {
        Rate rate = patient.readings[d][0];
        count(CHECK_RATE, (double)rate.low, noisy_rate(&sim, pick, d), (double)rate.high);
        Ratio share = loss_share(rates[d - DIRECTION_READ], rate, loss);
        count(CHECK_SHARE, share.low, 1, share.high);
    }
    return pick;
}

static void count_comparison(Drive drive, Setting pick) {
    CLEANUP(sim_done) Sim sim;
    sim_init(&sim, drive, 2);
    Setting defaults = knobs_defaults(&aio_knobs);
    Duel duel = sim_compare(&sim, AIO_DEFAULTS, aio_from_setting(pick));
    count(COMPARISON, duel.ratio.low, sim_true_score(&sim, pick) / sim_true_score(&sim, defaults),
          duel.ratio.high);
    count(BENCH_FIGURE, (double)duel.first_read.low, noisy_rate(&sim, defaults, DIRECTION_READ),
          (double)duel.first_read.high);
}

static void count_job(Drive drive) {
    CLEANUP(sim_done) Sim sim;
    sim_init(&sim, drive, 3);
    SCOPED(Result) found = {0};
    if (sim_sweep_job(&sim, &sim_training, &found, &(Error){0}) < 0)
        abort();
    double seconds = sim_true_step_seconds(&sim, aio_from_setting(found.setting));
    /* A step that writes more than its sweep did has no upper bound, and so no interval. */
    if (found.details.step.high > 0)
        count(JOB_STEP, found.details.step.low, seconds / drive_noise_factor(&drive),
              found.details.step.high);
    count(JOB_GAIN, found.gain_over_default.low,
          sim_true_step_seconds(&sim, AIO_DEFAULTS) / seconds, found.gain_over_default.high);
}

/* No server runs here. Timed reads of the drive stand in for its scans, in rounds that end by the
 * same rule. */
static void count_scans(Drive drive, Setting pick) {
    const uint64_t scan_usec = 300 * MSEC;
    const uint64_t restart_usec = 400 * MSEC;
    CLEANUP(sim_done) Sim sim;
    sim_init(&sim, drive, 4);
    Turns turns = {.sides = {knobs_defaults(&aio_knobs), pick}, .rounds.n_sides = 2};
    do {
        for (size_t side = 0; side < turns.rounds.n_sides; side++) {
            sim_pause(&sim, restart_usec);
            TrialRequest request = {.phase = PHASE_RATE,
                                    .direction = DIRECTION_READ,
                                    .setting = turns.sides[side],
                                    .bytes = MAX_IO_SIZE,
                                    .deadline_usec = sim_now(&sim) + scan_usec};
            Sample sample;
            sim_trial(&sim, &request, &sample, NULL);
            turns.speeds[side][SCAN_SEQUENTIAL].values[turns.rounds.n] =
                (double)sample.bytes * SEC / (double)sample.usec;
        }
        turns.rounds.n++;
        turns.rounds.usec = sim_now(&sim);
    } while (turns.rounds.n < 2 || !turns_are_over(&turns, STANDING_SETTLED, 24 * SEC, 0.5));
    Ratio rate = turns_speed(&turns, 1, SCAN_SEQUENTIAL);
    Ratio gain = turns_gain(&turns, 1, 0, SCAN_SEQUENTIAL);
    count(SCAN_RATE, rate.low, noisy_rate(&sim, pick, DIRECTION_READ), rate.high);
    count(SCAN_GAIN, gain.low,
          sim_true_rate(&sim, pick, DIRECTION_READ) /
              sim_true_rate(&sim, turns.sides[0], DIRECTION_READ),
          gain.high);
}

int main(int argc, char **argv) {
    uint64_t first;
    uint64_t drives;
    uint64_t least_percent;
    if (argc != 4 || parse_count(argv[1], &first) < 0 || parse_count(argv[2], &drives) < 0 ||
        parse_count(argv[3], &least_percent) < 0) {
        fputs("usage: coverage FIRST_SEED COUNT LEAST_PERCENT\n", stderr);
        return 2;
    }
    for (uint64_t seed = first; seed < first + drives; seed++) {
        /* Past a cliff there is no one true rate. */
        Drive drive = drive_draw(seed);
        drive.reserve_bytes = 0;
        Setting pick = count_sweep(drive);
        count_comparison(drive, pick);
        count_job(drive);
        count_scans(drive, pick);
    }
    int status = 0;
    for (Tally *tally = tallies; tally < tallies + KINDS; tally++) {
        size_t n = tally->widths.n;
        double percent = n > 0 ? 100.0 * (double)tally->held / (double)n : 0;
        printf("%-32s holds in %5.1f%% of %5zu, with a median half-width of %.0f%%\n", tally->name,
               percent, n, n > 0 ? 100 * median(tally->widths.items, n) : 0);
        status |= percent < (double)least_percent;
        free(tally->widths.items);
    }
    return status;
}
