/* Whole sweeps on simulated drives, against budgets, stalls and cliffs. */
#include <math.h>

#include "daemon/jobs/check.h"
#include "tests/unit/sweeps.h"

TEST(the_budgets_hold_on_any_drive) {
    for (uint64_t seed = 1; seed <= 40; seed++) {
        SIM(sim, drive_draw(seed), 1);
        sim.job.time_usec = 5 * SEC;
        sim.job.max_write_bytes = 600 * MIB;
        run(&sim);
        check(sim.now_usec <= 5.0 * SEC && sim.runner.cost.written_bytes <= 600 * MIB, "seed %ju",
              (uintmax_t)seed);
    }
}

static void stall(Sim *sim, Sample *sample, uint64_t usec) {
    sample->usec += usec;
    sim->now_usec += (double)usec;
}

static void stall_at_first(Sim *sim, const TrialRequest *request, Sample *sample) {
    if (request->phase == PHASE_FILL && sim->runner.cost.trials == 0)
        stall(sim, sample, 400 * MSEC);
}

TEST(one_stall_does_not_cut_the_file_short) {
    SIM(sim, level_drive(), 1);
    sim.tamper = stall_at_first;
    run(&sim);
    assert_int_equal(sim.shape.file_bytes, 400 * MIB);
}

/* The budgets of the system tests, which a few large requests use up. */
static void make_brief(Sim *sim) {
    sim->job.time_usec = 1500 * MSEC;
    sim->job.workload.io_size = 8 * MIB;
    sim->job.max_write_bytes = 96 * MIB;
}

static void stall_at_countdown(Sim *sim, const TrialRequest *request, Sample *sample) {
    (void)request;
    int *left = sim->userdata;
    *left -= 1;
    if (*left == 0)
        stall(sim, sample, 2 * SEC);
}

TEST(a_stall_that_outlasts_the_budget_still_leaves_an_answer) {
    int left = 0;
    for (int nth = 1; left <= 0; nth++) {
        SIM(sim, level_drive(), 1);
        make_brief(&sim);
        left = nth;
        sim.userdata = &left;
        sim.tamper = stall_at_countdown;
        run(&sim);
        check(sim.result.rates[READS].bytes_per_second > 0 &&
                  sim.result.rates[WRITES].bytes_per_second > 0,
              "a stall in trial %d", nth);
    }
}

/* The defaults lose in the search, and win in the pairs. */
static void turn_the_tables(Sim *sim, const TrialRequest *request, Sample *sample) {
    (void)sim;
    if (request->phase == (setting_is_default(request->setting) ? PHASE_SEARCH : PHASE_GAIN))
        scale_time(sample, 4);
}

TEST(a_pick_that_loses_its_pairs_yields_within_any_budget) {
    unsigned yielded = 0;
    for (uint64_t mib = 48; mib <= 1024; mib += mib / 8) {
        SIM(sim, level_drive(), 1);
        make_brief(&sim);
        sim.job.workload.ranks = 2;
        sim.job.max_write_bytes = mib * MIB;
        sim.tamper = turn_the_tables;
        run(&sim);
        yielded += sim.result.explanation.reason == REASON_DEFAULTS;
        /* The smallest budgets have no room for pairs, and then the gain is unknown. */
        bool unknown =
            sim.result.gain.ratio == 0 && aio_from_setting(sim.result.setting).threads == 1;
        check(setting_is_default(sim.result.setting) || unknown, "%ju MiB", (uintmax_t)mib);
    }
    assert_true(yielded > 0);
}

/* The defaults lose in the search, and the pairs scatter too widely to settle it. */
static void keep_in_doubt(Sim *sim, const TrialRequest *request, Sample *sample) {
    bool is_default = setting_is_default(request->setting);
    if (request->phase == PHASE_SEARCH && is_default)
        scale_time(sample, 4);
    if (request->phase == PHASE_GAIN && !is_default)
        scale_time(sample, exp(0.1 + sim_normal(&sim->random)));
}

TEST(pairs_that_stay_in_doubt_leave_a_write_rate) {
    for (uint64_t mib = 16; mib <= 96; mib++) {
        SIM(sim, level_drive(), mib);
        make_brief(&sim);
        sim.job.workload.io_size = 2 * MIB;
        /* A real probe takes a few KiB, so the last MiB is too short for a trial. */
        sim.job.max_write_bytes = mib * MIB - 4 * KIB;
        sim.tamper = keep_in_doubt;
        run(&sim);
        check(sim.result.rates[WRITES].bytes_per_second > 0, "%ju MiB", (uintmax_t)mib);
    }
}

static Drive caching_drive(uint64_t cache_bytes) {
    Drive drive = level_drive();
    drive.reserve_bytes = (double)cache_bytes;
    drive.refill_speed = 150;
    return drive;
}

/* First guesses and the refilling of a cache can each want all that is left. */
TEST(any_write_budget_that_the_plan_accepts_leaves_a_write_rate) {
    for (uint64_t seed = 1; seed <= 360; seed++) {
        Drive drive = caching_drive(seed % 2 ? 0 : 4 * MIB);
        drive.jitter_sd = 0.3;
        SIM(sim, drive, seed);
        Workload *workload = &sim.job.workload;
        workload->ranks = 1 + seed / 2 % 2;
        workload->io_size = (1 + seed / 4 % 3) * MIB;
        workload->read = seed % 5 > 0;
        workload->mode = seed % 7 < 2 ? MODE_SUSTAINED : MODE_SEARCH;
        sim.job.time_usec = SEC;
        sim.job.max_write_bytes = workload->ranks * (7 + seed / 6) * MIB;
        Error error;
        check(sim_run(&sim, &error) == 0, "seed %ju: %s", (uintmax_t)seed, error.message);
        assert_true(sim.runner.cost.written_bytes <= sim.job.max_write_bytes);
    }
}

TEST(a_cliff_in_writes_is_warned_of_and_leaves_the_reads_precise) {
    unsigned met = 0;
    for (uint64_t mib = 50; mib <= 600; mib += 50) {
        SIM(sim, caching_drive(mib * MIB), 1);
        run(&sim);
        met += sim.met_cliff;
        bool slow = (double)sim.result.rates[WRITES].bytes_per_second < 800e6;
        check(!slow || warned(&sim.runner.warnings, "unsettled"), "%ju MiB", (uintmax_t)mib);
        assert_near(sim.result.rates[READS].low, 1e9, 0.05);
        assert_near(sim.result.rates[READS].high, 1e9, 0.05);
    }
    assert_true(met >= 3);
}

/* Reads between the writes would let the cache drain, and flatter whatever came next. */
static void refuse_flattered_writes(Sim *sim, const TrialRequest *request, Sample *sample) {
    if (request->direction == DIRECTION_WRITE && request->phase >= PHASE_SEARCH)
        check((double)sample->bytes / (double)sample->usec < 1.15 * sim->drive.refill_speed,
              "%s of %ju bytes took %ju us", SETTING_TEXT(request->setting),
              (uintmax_t)sample->bytes, (uintmax_t)sample->usec);
}

/* Makes the job a check of this setting, past the cliff unless that is zero. */
static void make_check(Sim *sim, Setting setting, Sustained cliff) {
    Result answer = {.workload = sim->job.workload, .setting = setting, .sustained = cliff};
    assert_ok(check_make_spec(&answer, true, &sim->job, &(Error){0}));
}

TEST(a_sustained_sweep_finds_the_cliff_and_a_check_gets_past_it) {
    SIM(sim, caching_drive(17 * GIB), 1);
    sim.job.workload.mode = MODE_SUSTAINED;
    sim.tamper = refuse_flattered_writes;
    assert_true(sweep(&sim) > 0.97);
    const Sustained *found = &sim.result.sustained;
    assert_near(found->burst_bytes_per_second, 1000e6, 0.03);
    assert_near(found->sustained_bytes_per_second, 150e6, 0.03);
    assert_near(found->cliff_bytes, 20 * GIB, 0.05); /* It drains as it fills. */
    assert_near(sim.result.rates[WRITES].bytes_per_second, 150e6, 0.03);
    assert_false(warned(&sim.runner.warnings, "unsettled"));

    SIM(later, sim.drive, 2);
    make_check(&later, sim.result.setting, *found);
    run(&later);
    assert_near(later.result.rates[WRITES].bytes_per_second, 150e6, 0.03);
}

TEST(a_check_is_sure_of_a_sustained_rate_that_has_fallen_to_a_third) {
    const Sustained cliff = {.direction = DIRECTION_WRITE,
                             .cliff_bytes = GIB,
                             .burst_bytes_per_second = 1000 * SEC,
                             .sustained_bytes_per_second = 150 * SEC};
    SIM(sim, caching_drive(GIB / 2), 1);
    sim.drive.refill_speed /= 3;
    make_check(&sim, knobs_defaults(&aio_knobs), cliff);
    run(&sim);
    assert_near(sim.result.rates[WRITES].bytes_per_second, 50e6, 0.03);
    assert_near(sim.result.rates[WRITES].high, 50e6, 0.1);
}

typedef struct RateStall {
    Direction direction;
    int trials_left; /* Of that direction's rate. The one that brings this to 0 stalls. */
    double share;    /* The stall's length, of the trial's own. */
} RateStall;

static void stall_a_rate_trial(Sim *sim, const TrialRequest *request, Sample *sample) {
    RateStall *planned = sim->userdata;
    if (request->phase != PHASE_RATE || request->direction != planned->direction)
        return;
    planned->trials_left--;
    if (planned->trials_left == 0)
        stall(sim, sample, (uint64_t)(planned->share * (double)sample->usec));
}

static void assert_interval_survives(Sim *sim, RateStall planned) {
    sim->userdata = &planned;
    sim->tamper = stall_a_rate_trial;
    run(sim);
    sim->userdata = NULL;
    Rate rate = sim->result.rates[planned.direction == DIRECTION_READ ? READS : WRITES];
    double truth = sim_true_rate(sim, sim->result.setting, planned.direction);
    check(planned.trials_left <= 0, "there was no such %s", direction_names[planned.direction]);
    check((double)rate.high >= truth, "a stall of %g trials leaves %ss at most %.0f%%",
          planned.share, direction_names[planned.direction], 100 * (double)rate.high / truth);
}

TEST(one_stall_does_not_convince_a_check_that_the_drive_is_slow) {
    static const double shares[] = {0.2, 0.5, 1.5};
    FOR_EACH_DIRECTION(d) {
        for (int nth = 1; nth <= 2; nth++) {
            for (size_t i = 0; i < LENGTH(shares); i++) {
                SIM(sim, level_drive(), 1);
                make_check(&sim, knobs_defaults(&aio_knobs), (Sustained){0});
                assert_interval_survives(
                    &sim, (RateStall){.direction = d, .trials_left = nth, .share = shares[i]});
            }
        }
    }
}

/* On a slow drive where all settings tie, the reads alone settle the choice. */
TEST(one_stall_does_not_mislead_a_sweep_whose_search_wrote_nothing) {
    Drive drive = level_drive();
    FOR_EACH_DIRECTION(d)
        drive.link[d] = 20;
    SIM(sim, drive, 1);
    sim.job.time_usec = 4 * SEC;
    sim.job.workload.io_size = 8 * MIB;
    assert_interval_survives(
        &sim, (RateStall){.direction = DIRECTION_WRITE, .trials_left = 1, .share = 0.2});
}

TEST(the_estimate_of_the_time_left_beats_its_upper_bound) {
    double estimate_misses = 0;
    double bound_misses = 0;
    for (uint64_t seed = 1; seed <= 20; seed++) {
        SIM(sim, drive_without_noise(drive_draw(seed)), 1);
        run(&sim);
        estimate_misses += fabs((double)sim.predicted_usec - sim.now_usec);
        bound_misses += (double)sim.plan.summary.time_usec - sim.now_usec;
    }
    check(estimate_misses < bound_misses / 3, "%g and %g", estimate_misses, bound_misses);
}

RUN_TESTS(T(the_budgets_hold_on_any_drive), T(one_stall_does_not_cut_the_file_short),
          T(a_stall_that_outlasts_the_budget_still_leaves_an_answer),
          T(a_pick_that_loses_its_pairs_yields_within_any_budget),
          T(pairs_that_stay_in_doubt_leave_a_write_rate),
          T(any_write_budget_that_the_plan_accepts_leaves_a_write_rate),
          T(a_cliff_in_writes_is_warned_of_and_leaves_the_reads_precise),
          T(a_sustained_sweep_finds_the_cliff_and_a_check_gets_past_it),
          T(a_check_is_sure_of_a_sustained_rate_that_has_fallen_to_a_third),
          T(one_stall_does_not_convince_a_check_that_the_drive_is_slow),
          T(one_stall_does_not_mislead_a_sweep_whose_search_wrote_nothing),
          T(the_estimate_of_the_time_left_beats_its_upper_bound))
