/* The real sweep, on simulated drives whose best setting is known. */
#include "base/text.h"
#include "stats/estimate.h"
#include "tests/sim/sim.h"
#include "tests/unit/unit.h"

/* Bound by its link alone, so nearly every setting ties. */
static Drive level_drive(void) {
    return (Drive){.kind = DRIVE_NVME,
                   .link = {0, 1000, 1000},
                   .latency = {0, 10, 10},
                   .channel_speed = {0, 5000, 5000},
                   .channels = 32,
                   .command_usec = 1,
                   .split_bytes = 512 * KIB,
                   .cores = 16,
                   .cpu_request_usec = 1,
                   .cpu_call_usec = 1,
                   .cpu_speed = 20000,
                   .sharpness = 30,
                   .jitter_sd = 0.005};
}

typedef struct Case {
    Sim sim;
    Outcome outcome;
    Error error;
} Case;

static void case_done(Case *c) {
    sim_done(&c->sim);
    outcome_clear(&c->outcome);
}

#define CASE(name, drive, seed)         \
    CLEANUP(case_done) Case name = {0}; \
    sim_init(&(name).sim, (drive), (seed))

/* Returns the pick's share of the best. */
static double sweep(Case *c) {
    check(sim_sweep(&c->sim, &c->outcome, &c->error) == 0, "%s", c->error.message);
    return drive_score(&c->sim.drive, &c->sim.spec, c->outcome.aio) /
           drive_best_score(&c->sim.drive, &c->sim.spec);
}

TEST(ties_are_preferred_in_the_documented_order) {
    static const Aio order[] = {
        {MIB, 8, 1, false, true},     {MIB, 1, 1, false, true},       {MIB, 256, 1, false, true},
        {MIB, 1, 1, true, true},      {512 * KIB, 1, 1, false, true}, {32 * KIB, 1, 1, false, true},
        {2 * MIB, 1, 1, false, true}, {MIB, 1, 2, false, true},
    };
    CLEANUP(space_clear) Space space = {0};
    assert_ok(space_standard(&space));
    assert_int_equal(space.n, 10 * 9 * 5 * 2 * 2);
    for (size_t i = 1; i < LENGTH(order); i++)
        assert_true(space_find(&space, order[i - 1]) < space_find(&space, order[i]));
}

TEST(ties_give_the_defaults_every_time_and_early) {
    for (uint64_t seed = 1; seed <= 5; seed++) {
        CASE(c, level_drive(), seed);
        sweep(&c);
        check(aio_equal(c.outcome.aio, DEEPSPEED_DEFAULTS), "seed %ju", (uintmax_t)seed);
        assert_true(c.outcome.explanation.leaders.items[1].tied);
        assert_int_equal(c.outcome.explanation.ending, ENDING_DECIDED);
        assert_true(c.sim.now_usec < 10.0 * SEC);
        assert_near(c.outcome.rates[DIRECTION_WRITE].bytes_per_second, 1e9, 0.02);
    }
}

TEST(a_tie_needs_evidence) {
    for (uint64_t seed = 1; seed <= 5; seed++) {
        CASE(c, drive_draw(seed), 1);
        c.sim.spec.time_usec = 3 * SEC;
        sweep(&c);
        FOR_EACH(leader, c.outcome.explanation.leaders)
            if (leader->tied && leader->of_best.low < 1)
                check(leader->trials >= 4 && leader->of_best.ratio >= 0.98, "seed %ju",
                      (uintmax_t)seed);
    }
}

TEST(the_search_goes_down_to_depth_1) {
    Drive drive = level_drive();
    drive.knee = 1;
    drive.thrash = 0.4;
    drive.split_bytes = 16 * MIB;
    CASE(c, drive, 1);
    assert_true(sweep(&c) > 0.97);
    assert_int_equal(c.outcome.aio.queue_depth * c.outcome.aio.threads, 1);
    assert_true(c.outcome.gain.low > 1.1);
}

TEST(eight_ranks_get_a_setting_of_their_own) {
    Drive drive = level_drive();
    drive.latency[DIRECTION_READ] = drive.latency[DIRECTION_WRITE] = 8000;
    drive.knee = 32;
    drive.thrash = 1;
    CASE(one, drive, 1);
    CASE(eight, drive, 1);
    eight.sim.spec.clients = 8;
    eight.sim.spec.max_write_bytes *= 8;
    assert_true(sweep(&one) > 0.95 && sweep(&eight) > 0.95);
    assert_true(drive_score(&drive, &eight.sim.spec, one.outcome.aio) <
                0.6 * drive_best_score(&drive, &eight.sim.spec));
}

TEST(a_saturated_core_gets_more_threads) {
    Drive drive = level_drive();
    drive.cpu_speed = 300;
    CASE(c, drive, 1);
    assert_true(sweep(&c) > 0.97);
    assert_int_equal(c.outcome.aio.threads, 4);
}

TEST(the_standing_setting_yields_only_to_a_clear_gain) {
    CASE(fine, level_drive(), 1);
    fine.sim.spec.standing = (Aio){256 * KIB, 16, 2, true, true};
    sweep(&fine);
    assert_true(aio_equal(fine.outcome.aio, fine.sim.spec.standing));
    assert_int_equal(fine.outcome.explanation.reason, REASON_STANDING);

    CASE(poor, level_drive(), 1);
    poor.sim.drive.thread_cost = 0.05;
    poor.sim.spec.standing = (Aio){256 * KIB, 16, 8, true, true};
    assert_true(sweep(&poor) > 0.98);
}

TEST(the_budgets_hold_on_any_drive) {
    for (uint64_t seed = 1; seed <= 20; seed++) {
        CASE(c, drive_draw(seed), 1);
        c.sim.spec.time_usec = 5 * SEC;
        c.sim.spec.max_write_bytes = 600 * MIB;
        c.sim.spec.transfer_bytes = 100 * MIB;
        c.sim.spec.write_usec = 0;
        sweep(&c);
        check(c.sim.now_usec <= 5.0 * SEC && c.sim.written_bytes <= 600 * MIB, "seed %ju",
              (uintmax_t)seed);
    }
}

TEST(it_finds_the_best_under_noise) {
    double sum = 0;
    for (uint64_t seed = 1; seed <= 12; seed++) {
        CASE(c, drive_draw(seed), 1);
        sum += sweep(&c);
    }
    assert_true(sum / 12 >= 0.97);
}

static void stall(Sim *sim, Trial *trial, uint64_t usec) {
    trial->duration_usec += usec;
    sim->now_usec += (double)usec;
}

static void stall_at_first(Sim *sim, Trial *trial) {
    if (sim->file_bytes == MIB && trial->phase == PHASE_FILL)
        stall(sim, trial, 400 * MSEC);
}

TEST(one_stall_does_not_cut_the_file_short) {
    CASE(c, level_drive(), 1);
    c.sim.tamper = stall_at_first;
    sweep(&c);
    assert_int_equal(c.sim.file_bytes, 400 * MIB);
}

static void flatter_threads_in_the_search(Sim *sim, Trial *trial) {
    (void)sim;
    if (trial->phase == PHASE_SEARCH && aio_from_setting(trial->setting).threads > 1 &&
        aio_window_bytes(aio_from_setting(trial->setting)) <= 16 * MIB) {
        trial->duration_usec /= 2;
        trial->warm_usec /= 2;
    }
}

TEST(a_pick_that_loses_in_fresh_trials_yields_to_the_defaults) {
    CASE(c, level_drive(), 1);
    c.sim.drive.thread_cost = 0.1;
    c.sim.tamper = flatter_threads_in_the_search;
    sweep(&c);
    check(aio_equal(c.outcome.aio, DEEPSPEED_DEFAULTS), "%s, at %.2f to %.2f",
          AIO_TEXT(c.outcome.aio), c.outcome.gain.low, c.outcome.gain.high);
    assert_int_equal(c.outcome.explanation.reason, REASON_DEFAULTS);
    assert_true(c.outcome.explanation.displaced.values[2] > 1 && c.outcome.gain.ratio == 1);
    assert_near(c.outcome.rates[DIRECTION_READ].bytes_per_second, 1e9, 0.02);
}

/* The budgets of the system tests, which a few large requests use up. */
static void make_brief(Sim *sim) {
    sim->spec.time_usec = 1500 * MSEC;
    sim->spec.transfer_bytes = 8 * MIB;
    sim->spec.max_write_bytes = 96 * MIB;
    sim->spec.write_usec = 0;
}

/* The defaults lose in the search, and win in the pairs. */
static void turn_the_tables(Sim *sim, Trial *trial) {
    (void)sim;
    if (trial->phase == (aio_equal(aio_from_setting(trial->setting), DEEPSPEED_DEFAULTS)
                             ? PHASE_SEARCH
                             : PHASE_GAIN)) {
        trial->duration_usec *= 4;
        trial->warm_usec *= 4;
    }
}

TEST(a_pick_yields_only_if_the_defaults_can_still_be_measured) {
    unsigned yielded = 0, kept = 0;
    for (uint64_t mib = 48; mib <= 1024; mib += mib / 8) {
        CASE(c, level_drive(), 1);
        make_brief(&c.sim);
        c.sim.spec.clients = 2;
        c.sim.spec.max_write_bytes = mib * MIB;
        c.sim.tamper = turn_the_tables;
        sweep(&c);
        yielded += c.outcome.explanation.displaced.values[2] > 0;
        kept += c.outcome.gain.ratio > 0 && c.outcome.gain.ratio * c.outcome.gain.high < 1;
    }
    check(yielded > 0 && kept > 0, "%u yielded and %u were kept", yielded, kept);
}

static void stall_at_countdown(Sim *sim, Trial *trial) {
    if (--*(int *)sim->userdata == 0)
        stall(sim, trial, 2 * SEC);
}

TEST(a_stall_that_outlasts_the_budget_still_leaves_an_answer) {
    for (int nth = 1, left = 0; left <= 0; nth++) {
        CASE(c, level_drive(), 1);
        make_brief(&c.sim);
        left = nth;
        c.sim.userdata = &left;
        c.sim.tamper = stall_at_countdown;
        sweep(&c);
        FOR_EACH_DIRECTION(d)
            check(c.outcome.rates[d].bytes_per_second > 0, "a stall in trial %d", nth);
    }
}

static Drive caching_drive(uint64_t cache_bytes) {
    Drive drive = level_drive();
    drive.reserve_bytes = (double)cache_bytes;
    drive.refill_speed = 150;
    return drive;
}

TEST(a_default_sweep_warns_of_a_cliff) {
    CASE(c, caching_drive(GIB), 1);
    sweep(&c);
    assert_true(c.sim.met_cliff && warned(&c.outcome.warnings, "unsettled"));
}

/* Reads between the writes would let the cache drain, and flatter whatever came next. */
static void refuse_flattered_writes(Sim *sim, Trial *trial) {
    if (trial->direction == DIRECTION_WRITE && trial->phase >= PHASE_SEARCH)
        check((double)trial->bytes / (double)trial->duration_usec < 1.15 * sim->drive.refill_speed,
              "%s of %ju bytes took %ju us", AIO_TEXT(aio_from_setting(trial->setting)),
              (uintmax_t)trial->bytes, (uintmax_t)trial->duration_usec);
}

TEST(a_sustained_sweep_finds_the_cliff_and_stays_past_it) {
    CASE(c, caching_drive(17 * GIB), 1);
    c.sim.spec.approach = APPROACH_SUSTAINED;
    c.sim.spec.time_usec = 5 * MINUTE;
    c.sim.spec.max_write_bytes = 256 * GIB;
    c.sim.tamper = refuse_flattered_writes;
    assert_true(sweep(&c) > 0.97);
    const Sustained *found = &c.outcome.sustained;
    assert_near(found->burst_bytes_per_second, 1000e6, 0.03);
    assert_near(found->sustained_bytes_per_second, 150e6, 0.03);
    assert_near(found->cliff_bytes, 20 * GIB, 0.05); /* It drains as it fills. */
    assert_near(c.outcome.rates[DIRECTION_WRITE].bytes_per_second, 150e6, 0.03);
    assert_false(warned(&c.outcome.warnings, "unsettled"));
}

static void spoil_trials(Sim *sim, Trial *trial) {
    if (trial->phase != PHASE_FILL &&
        (!sim->userdata || aio_equal(aio_from_setting(trial->setting), *(Aio *)sim->userdata))) {
        trial->duration_usec = 1;
        TEXT_SET(trial->error, "short transfer");
    }
}

TEST(a_failing_setting_is_skipped_with_its_reason) {
    CASE(c, level_drive(), 1);
    c.sim.tamper = spoil_trials;
    Aio defaults = DEEPSPEED_DEFAULTS;
    c.sim.userdata = &defaults;
    assert_true(sweep(&c) > 0.97);
    assert_false(aio_equal(c.outcome.aio, DEEPSPEED_DEFAULTS));
    assert_string_equal(c.outcome.warnings.items[0].code, "skipped");
    assert_contains(c.outcome.warnings.items[0].message, "short transfer");
    assert_true(c.outcome.gain.ratio == 0);
}

TEST(when_every_setting_fails_so_does_the_sweep) {
    CASE(c, level_drive(), 1);
    c.sim.tamper = spoil_trials;
    assert_int_equal(sim_sweep(&c.sim, &c.outcome, &c.error), -EIO);
    assert_contains(c.error.message, "short transfer");
}

RUN_TESTS(T(ties_are_preferred_in_the_documented_order),
          T(ties_give_the_defaults_every_time_and_early), T(a_tie_needs_evidence),
          T(the_search_goes_down_to_depth_1), T(eight_ranks_get_a_setting_of_their_own),
          T(a_saturated_core_gets_more_threads),
          T(a_pick_that_loses_in_fresh_trials_yields_to_the_defaults),
          T(a_pick_yields_only_if_the_defaults_can_still_be_measured),
          T(a_stall_that_outlasts_the_budget_still_leaves_an_answer),
          T(the_standing_setting_yields_only_to_a_clear_gain), T(the_budgets_hold_on_any_drive),
          T(it_finds_the_best_under_noise), T(one_stall_does_not_cut_the_file_short),
          T(a_default_sweep_warns_of_a_cliff),
          T(a_sustained_sweep_finds_the_cliff_and_stays_past_it),
          T(a_failing_setting_is_skipped_with_its_reason),
          T(when_every_setting_fails_so_does_the_sweep))
