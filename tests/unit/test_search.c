/* What the real search chooses, on simulated drives whose best setting is known. */
#include "base/numbers.h"
#include "base/text.h"
#include "consumers/transfer/consumer.h"
#include "measure/strategies/candidates.h"
#include "model/consumer.h"
#include "tests/unit/sweeps.h"

static Setting aio(uint32_t block_size, uint32_t queue_depth, uint32_t threads) {
    return setting_from_aio((Aio){.block_size = block_size,
                                  .queue_depth = queue_depth,
                                  .threads = threads,
                                  .overlap_events = true});
}

static uint32_t threads_of(const Sim *sim) {
    return aio_from_setting(sim->result.setting).threads;
}

TEST(the_defaults_are_the_simplest_and_threads_the_costliest) {
    const Setting order[] = {aio(MIB, 8, 1),       aio(MIB, 32, 1),    aio(MIB, 16, 1),
                             aio(512 * KIB, 8, 1), aio(2 * MIB, 8, 1), aio(MIB, 8, 2),
                             aio(MIB, 8, 16)};
    for (size_t i = 1; i < LENGTH(order); i++)
        check(transfer_consumer.compare(order[i - 1], order[i]) < 0, "%s", SETTING_TEXT(order[i]));
    assert_true(setting_is_default(order[0]) && transfer_is_shortlisted(order[0]));
}

TEST(ties_give_the_defaults_every_time_and_early) {
    for (uint64_t seed = 1; seed <= 5; seed++) {
        SIM(sim, level_drive(), seed);
        sweep(&sim);
        check(setting_is_default(sim.result.setting), "seed %ju", (uintmax_t)seed);
        assert_int_equal(sim.result.explanation.ending, ENDING_DECIDED);
        assert_true(sim.now_usec < 5.0 * SEC && sim.runner.cost.written_bytes < GIB);
        assert_near(sim.result.rates[WRITES].bytes_per_second, 1e9, 0.02);
        assert_int_equal(sim.runner.warnings.n, 0);
    }
}

/* This drive's choice is settled within a second, in which its neighbour may not have moved. */
TEST(an_early_choice_does_not_make_the_rates_too_sure) {
    enum { SWEEPS = 30 };
    Drive drive = level_drive();
    FOR_EACH_DIRECTION(d)
        drive.link[d] = 7000;
    drive.neighbour = 2;
    drive.neighbour_usec = 1e6;
    unsigned held = 0;
    for (uint64_t seed = 1; seed <= SWEEPS; seed++) {
        SIM(sim, drive, seed);
        run(&sim);
        Rate rate = sim.result.rates[READS];
        double truth =
            sim_true_rate(&sim, sim.result.setting, DIRECTION_READ) * drive_noise_factor(&drive);
        held += (double)rate.low <= truth && truth <= (double)rate.high;
    }
    assert_in_range(held, 24, SWEEPS);
}

TEST(a_tie_needs_evidence) {
    Drive drive = level_drive();
    drive.thread_cost = 0.05;
    SIM(sim, drive, 1);
    /* Three depths tie with one thread, and none does with two. */
    sim.job.grid = (Grid){.block_size = {(uint32_t[]){MIB}, 1},
                          .queue_depth = {(uint32_t[]){2, 4, 8}, 3},
                          .threads = {(uint32_t[]){1, 2}, 2},
                          .single_submit = {(bool[]){false}, 1},
                          .overlap_events = {(bool[]){true}, 1}};
    sweep(&sim);
    double best = sim_optimum(&sim).score;
    unsigned ties = 0;
    unsigned losers = 0;
    FOR_EACH(leader, sim.result.explanation.leaders) {
        double share = sim_true_score(&sim, leader->setting) / best;
        check(!leader->tied || (share > 0.98 && leader->trials >= 2), "%s",
              SETTING_TEXT(leader->setting));
        ties += leader->tied;
        losers += share < 0.96;
    }
    check(ties == 3 && losers == 3, "%u ties and %u losers", ties, losers);
}

/* Makes every setting with several threads faster by the factor in `userdata`. */
static void favour_threads(Sim *sim, const TrialRequest *request, Sample *sample) {
    if (aio_from_setting(request->setting).threads > 1)
        scale_time(sample, 1 / *(double *)sim->userdata);
}

TEST(threads_must_earn_their_cost) {
    for (uint64_t seed = 1; seed <= 3; seed++) {
        SIM(slight, level_drive(), seed);
        slight.tamper = favour_threads;
        slight.userdata = &(double){1.018};
        sweep(&slight);
        assert_true(setting_is_default(slight.result.setting));

        SIM(clear, level_drive(), seed);
        clear.tamper = favour_threads;
        clear.userdata = &(double){1.06};
        sweep(&clear);
        assert_int_equal(threads_of(&clear), 2);
        assert_true(clear.result.gain.low > 1);
    }
}

/* Those of the defaults, and then the pick's. Shorter trials would flatter it past a cliff. */
static void note_pair_bytes(Sim *sim, const TrialRequest *request, Sample *sample) {
    (void)sample;
    uint64_t *bytes = sim->userdata;
    if (request->phase == PHASE_GAIN && request->direction == DIRECTION_WRITE)
        bytes[!setting_is_default(request->setting)] = request->bytes;
}

TEST(the_search_goes_down_to_a_shallow_queue) {
    Drive drive = level_drive();
    drive.knee = 1;
    drive.thrash = 0.4;
    drive.split_bytes = 16 * MIB;
    uint64_t bytes[2] = {0};
    SIM(sim, drive, 1);
    sim.tamper = note_pair_bytes;
    sim.userdata = bytes;
    assert_true(sweep(&sim) > 0.97);
    assert_int_equal(aio_from_setting(sim.result.setting).queue_depth * threads_of(&sim), 1);
    assert_true(sim.result.gain.low > 1.1);
    assert_true(bytes[0] > 0 && bytes[1] >= bytes[0]);
}

/* A later check can only see a loss that is larger than these intervals. */
TEST(an_early_answer_still_has_narrow_rates) {
    Drive drive = level_drive();
    drive.knee = 4;
    drive.thrash = 0.4;
    drive.jitter_sd = 0.02;
    FOR_EACH_DIRECTION(d)
        drive.link[d] = 600;
    for (uint64_t seed = 1; seed <= 20; seed++) {
        SIM(sim, drive, seed);
        run(&sim);
        for (size_t s = READS; s <= WRITES; s++) {
            Rate rate = sim.result.rates[s];
            double ratio = (double)rate.high / (double)rate.bytes_per_second;
            check(ratio < 1.1, "seed %ju: %.2f", (uintmax_t)seed, ratio);
        }
    }
}

TEST(eight_ranks_get_a_setting_of_their_own) {
    Drive drive = level_drive();
    drive.latency[DIRECTION_READ] = 8000;
    drive.latency[DIRECTION_WRITE] = 8000;
    drive.knee = 32;
    drive.thrash = 1;
    SIM(one, drive, 1);
    SIM(eight, drive, 1);
    eight.job.workload.ranks = 8;
    assert_true(sweep(&one) > 0.95);
    assert_true(sweep(&eight) > 0.95);
    assert_true(sim_true_score(&eight, one.result.setting) < 0.6 * sim_optimum(&eight).score);
}

TEST(a_saturated_core_gets_more_threads_with_or_without_hints) {
    Drive drive = level_drive();
    drive.cpu_speed = 300;
    for (int hints = 0; hints < 2; hints++) {
        SIM(sim, drive, 1);
        sim.without_hints = !hints;
        assert_true(sweep(&sim) > 0.97);
        assert_int_equal(threads_of(&sim), 4);
    }
}

TEST(a_gain_in_writes_alone_is_found) {
    Drive drive = level_drive();
    drive.latency[DIRECTION_WRITE] = 15000;
    drive.channels = 256;
    SIM(sim, drive, 1);
    assert_true(sweep(&sim) > 0.97);
    assert_true(sim.result.gain.low > 1.3);
}

/* On so slow a drive, a write trial of a deep queue costs much of the budget. */
TEST(a_plateau_in_reads_does_not_end_the_search) {
    Drive drive = level_drive();
    drive.link[DIRECTION_READ] = 250;
    drive.link[DIRECTION_WRITE] = 100;
    drive.latency[DIRECTION_WRITE] = 110e3;
    drive.channels = 256;
    SIM(sim, drive, 1);
    assert_true(sweep(&sim) > 0.95);
    assert_true(sim.result.gain.low > 1);
}

TEST(a_second_thread_is_tried_where_there_are_no_cores_for_four) {
    Drive drive = level_drive();
    drive.cpu_speed = 600;
    SIM(sim, drive, 1);
    sim.host.granted_cpus = 2;
    run(&sim);
    assert_int_equal(threads_of(&sim), 2);
}

/* It needs 16 MiB in flight, and loses much with more. */
TEST(a_narrow_ridge_is_reached_with_one_thread) {
    Drive drive = level_drive();
    FOR_EACH_DIRECTION(d)
        drive.channel_speed[d] = 1000.0 / 32;
    drive.knee = 32;
    drive.thrash = 0.4;
    drive.neighbour = 2;
    drive.neighbour_usec = 400e3;
    for (uint64_t seed = 1; seed <= 5; seed++) {
        SIM(sim, drive, seed);
        double share = sweep(&sim);
        check(share > 0.95 && !setting_is_costly(sim.result.setting), "seed %ju: %.2f with %s",
              (uintmax_t)seed, share, SETTING_TEXT(sim.result.setting));
    }
}

/* Only the trials for the gain are upset, so the search is sure of its pick. */
static void scatter_pairs(Sim *sim, const TrialRequest *request, Sample *sample) {
    favour_threads(sim, request, sample);
    if (request->phase == PHASE_GAIN)
        scale_time(sample, exp(sim_normal(&sim->random)));
}

TEST(a_sweep_that_cannot_tell_says_so_and_changes_nothing) {
    const Setting earlier[] = {{0}, aio(MIB, 8, 4)};
    for (size_t i = 0; i < LENGTH(earlier); i++) {
        SIM(sim, level_drive(), 1);
        sim.standing = earlier[i];
        sim.tamper = scatter_pairs;
        sim.userdata = &(double){1.06};
        run(&sim);
        Setting expected = earlier[i].knobs ? earlier[i] : knobs_defaults(&aio_knobs);
        check(setting_equal(sim.result.setting, expected), "%s", SETTING_TEXT(sim.result.setting));
        assert_true(warned(&sim.runner.warnings, "undecided"));
    }
}

TEST(the_standing_setting_yields_only_to_a_clear_gain_or_a_needless_cost) {
    SIM(fine, level_drive(), 1);
    fine.standing = aio(256 * KIB, 16, 1);
    sweep(&fine);
    assert_true(setting_equal(fine.result.setting, fine.standing));

    SIM(slow, level_drive(), 1);
    slow.standing = aio(32 * KIB, 1, 1);
    assert_true(sweep(&slow) > 0.98);

    SIM(costly, level_drive(), 1);
    costly.standing = aio(256 * KIB, 16, 8);
    sweep(&costly);
    assert_true(setting_is_default(costly.result.setting));
}

TEST(under_noise_the_pick_is_good_and_its_account_true) {
    enum { DRIVES = 20 };
    double sum = 0;
    unsigned costly = 0;
    for (uint64_t seed = 1; seed <= DRIVES; seed++) {
        SIM(sim, drive_draw(seed), 1);
        sum += sweep(&sim);
        const Explanation *explanation = &sim.result.explanation;
        costly += threads_of(&sim) > 1;
        check(threads_of(&sim) == 1 || sim.result.gain.low > 1, "seed %ju", (uintmax_t)seed);
        FOR_EACH(leader, explanation->leaders)
            check(leader->of_best.ratio <= 1 && leader->trials > 0, "seed %ju", (uintmax_t)seed);
        FOR_EACH(cell, explanation->heat_map)
            check(cell->trials > 0, "seed %ju", (uintmax_t)seed);
        bool first = setting_equal(explanation->leaders.items[0].setting, sim.result.setting);
        check(first || !strstr(explanation->summary, "the fastest"), "%s", explanation->summary);
    }
    assert_true(sum / DRIVES >= 0.975 && costly > 0);
}

/* Its credits end early in the search. A queue with a tenth of the best speed then looks best. */
TEST(spent_credits_do_not_flatter_a_slow_setting) {
    SIM(sim, drive_draw_quirky(20039), 1);
    assert_true(sweep(&sim) > 0.95);
    assert_true(sim.drive.reserve_covers_reads && sim.met_cliff);
}

/* Its writes need a much deeper queue than its reads, and the write budget ends first. */
TEST(a_setting_does_not_win_for_having_had_no_write_trial) {
    SIM(sim, drive_draw_quirky(254), 1);
    assert_true(sweep(&sim) > 0.75);
}

/* Reads are as fast with the defaults, and several writers slow the drive to less than half. */
TEST(a_deeper_queue_is_found_where_threads_spoil_the_writes) {
    for (uint64_t seed = 1; seed <= 5; seed++) {
        Drive drive = level_drive();
        drive.latency[DIRECTION_WRITE] = 12000;
        drive.channels = 256;
        drive.writer_cost = 1.5;
        SIM(sim, drive, seed);
        check(sweep(&sim) > 0.97, "seed %ju: %s", (uintmax_t)seed,
              SETTING_TEXT(sim.result.setting));
    }
}

/* One trial of the defaults takes a sixth of the search's time here. */
TEST(very_slow_defaults_leave_time_for_their_rivals) {
    SIM(sim, drive_draw_quirky(458), 1);
    assert_true(sweep(&sim) > 0.85);
    assert_true(sim_true_score(&sim, knobs_defaults(&aio_knobs)) < 0.1 * sim_optimum(&sim).score);
}

/* The defaults have 4% of the best speed, and no guess looks affordable at that speed. */
TEST(guesses_are_tried_whatever_their_predicted_price) {
    for (uint64_t seed = 1; seed <= 8; seed++) {
        SIM(sim, drive_draw(200026), seed);
        check(sweep(&sim) > 0.8, "seed %ju", (uintmax_t)seed);
    }
}

static void count_small_windows(Sim *sim, const TrialRequest *request, Sample *sample) {
    (void)sample;
    unsigned *count = sim->userdata;
    *count += request->phase == PHASE_SEARCH &&
              aio_window_bytes(aio_from_setting(request->setting)) <= 2 * MIB;
}

/* Nine settings have at most 2 MiB in flight, which is a tenth of what this drive needs. */
TEST(settings_that_are_predicted_to_be_hopeless_get_few_trials) {
    Drive drive = level_drive();
    FOR_EACH_DIRECTION(d)
        drive.latency[d] = 20000;
    drive.channels = 1024;
    unsigned count = 0;
    SIM(sim, drive, 1);
    sim.tamper = count_small_windows;
    sim.userdata = &count;
    assert_true(sweep(&sim) > 0.97);
    assert_in_range(count, 1, 4);
}

static void flatter_threads_in_the_search(Sim *sim, const TrialRequest *request, Sample *sample) {
    (void)sim;
    if (request->phase == PHASE_SEARCH && aio_from_setting(request->setting).threads > 1)
        scale_time(sample, 0.25);
}

TEST(a_costly_pick_that_proves_no_gain_gives_way) {
    SIM(level, level_drive(), 1);
    level.tamper = flatter_threads_in_the_search;
    sweep(&level);
    const Explanation *explanation = &level.result.explanation;
    assert_true(setting_is_default(level.result.setting) && level.result.gain.ratio == 1);
    assert_int_equal(explanation->reason, REASON_DEFAULTS);
    assert_true(aio_from_setting(explanation->displaced).threads > 1);
    assert_contains(explanation->summary, "not proven faster");
    assert_near(level.result.rates[READS].bytes_per_second, 1e9, 0.02);

    /* Here a deeper queue does gain, and threads lose all of that. */
    Drive drive = level_drive();
    drive.latency[DIRECTION_READ] = 10000;
    drive.latency[DIRECTION_WRITE] = 10000;
    drive.channels = 256;
    drive.thread_cost = 0.5;
    SIM(deep, drive, 1);
    deep.tamper = flatter_threads_in_the_search;
    assert_true(sweep(&deep) > 0.97);
    assert_true(threads_of(&deep) == 1 && deep.result.gain.low > 1.1);
    assert_contains(deep.result.explanation.summary, "not proven faster");
}

/* Scatters the first gain trials of the pick, and slows them on the whole. */
static void upset_first_pairs(Sim *sim, const TrialRequest *request, Sample *sample) {
    enum { UPSET_TRIALS = 20 };
    unsigned *count = sim->userdata;
    if (request->phase != PHASE_GAIN || setting_is_default(request->setting))
        return;
    if (++*count <= UPSET_TRIALS)
        scale_time(sample, *count % 2 ? 2.6 : 0.7);
}

TEST(a_pick_whose_first_pairs_were_unlucky_gets_more) {
    Drive drive = level_drive();
    FOR_EACH_DIRECTION(d)
        drive.latency[d] = 9000;
    drive.channels = 256;
    for (uint64_t seed = 1; seed <= 3; seed++) {
        unsigned count = 0;
        SIM(sim, drive, seed);
        sim.tamper = upset_first_pairs;
        sim.userdata = &count;
        assert_true(sweep(&sim) > 0.97);
        check(sim.result.gain.ratio >= 1, "seed %ju: %.2f after %u pairs", (uintmax_t)seed,
              sim.result.gain.ratio, count);
    }
}

static void spoil_trials(Sim *sim, const TrialRequest *request, Sample *sample) {
    const Setting *only = sim->userdata;
    if (request->phase != PHASE_FILL && (!only || setting_equal(request->setting, *only)))
        TEXT_SET(sample->error, "short transfer");
}

TEST(a_failing_setting_is_skipped_with_its_reason) {
    SIM(sim, level_drive(), 1);
    Setting defaults = knobs_defaults(&aio_knobs);
    sim.tamper = spoil_trials;
    sim.userdata = &defaults;
    assert_true(sweep(&sim) > 0.97);
    assert_false(setting_is_default(sim.result.setting));
    assert_string_equal(sim.runner.warnings.items[0].code, "skipped");
    assert_contains(sim.runner.warnings.items[0].message, "short transfer");
    assert_true(sim.result.gain.ratio == 0);
}

TEST(when_every_setting_fails_so_does_the_sweep) {
    SIM(sim, level_drive(), 1);
    sim.tamper = spoil_trials;
    Error error;
    assert_int_equal(sim_run(&sim, &error), -EIO);
    assert_contains(error.message, "short transfer");
}

/* A database with knobs of its own, and two scans that cannot be cut short. */
enum { METHOD, WORKERS, CONCURRENCY };
enum { BY_WORKERS, BY_RING, BY_WAITING };
enum { SCAN_BYTES = 100 * MIB };

static const Knob database_knob_list[] = {
    [METHOD] = {.name = "method",
                .kind = KNOB_CHOICE,
                .choices = (const char *const[]){"workers", "ring", "waiting", NULL}},
    [WORKERS] = {.name = "workers",
                 .kind = KNOB_COUNT,
                 .default_value = 3,
                 .searched = KNOB_VALUES(3, 8, 16, 32),
                 .cost = "processes"},
    [CONCURRENCY] = {.name = "concurrency",
                     .kind = KNOB_COUNT,
                     .default_value = 16,
                     .searched = KNOB_VALUES(1, 4, 16, 64, 256)},
};
static const KnobSet database_knobs = {.name = "database",
                                       .items = database_knob_list,
                                       .n = LENGTH(database_knob_list),
                                       .map_rows = WORKERS,
                                       .map_columns = CONCURRENCY};

/* The first scan gains from up to 8 reads at once, and the second from up to 64. */
static double scan_usec(Setting setting, size_t scan) {
    const double limits[] = {
        [BY_WORKERS] = setting.values[WORKERS], [BY_RING] = 256, [BY_WAITING] = 1};
    double at_once = fmin(limits[setting.values[METHOD]], setting.values[CONCURRENCY]);
    return scan == 0 ? 4e6 / fmin(at_once, 8) : 6e6 / fmin(at_once, 64);
}

static int run_scan(void *state, const TrialRequest *request, Sample *ret, Error *error) {
    (void)error;
    Sim *sim = state;
    double usec =
        scan_usec(request->setting, request->stream) * exp(0.02 * sim_normal(&sim->random));
    sim->now_usec += usec;
    *ret = (Sample){.bytes = SCAN_BYTES, .usec = (uint64_t)usec};
    return 0;
}

static uint64_t whole_scan(void *state, size_t stream, Setting setting, double wanted_bytes) {
    (void)state, (void)stream, (void)setting, (void)wanted_bytes;
    return SCAN_BYTES;
}

static void search_database(Sim *sim, bool confirms) {
    sim->plan = (JobPlan){.summary.time_usec = 60 * SEC, .defaults_fit = true};
    assert_ok(knobs_combine(&database_knobs, NULL, &sim->plan.candidates));
    consumer_sort(&(Consumer){.knobs = &database_knobs}, &sim->plan.candidates);
    RunnerSetup setup = {.input.job = &sim->job,
                         .plan = &sim->plan,
                         .seed = sim->seed,
                         .now = sim_now,
                         .userdata = sim};
    Stream scan = {.direction = DIRECTION_READ, .bytes = SCAN_BYTES, .first_speed = 100};
    OpenWorkload workload = {.work = {.run = run_scan, .state = sim},
                             .streams = {scan, scan},
                             .n_streams = 2,
                             .trial_bytes = whole_scan,
                             .confirms = confirms};
    Error error;
    runner_init(&sim->runner, &setup);
    check(strategy_search(&sim->runner, &workload, (Setting){0}, &sim->result, &error) == 0, "%s",
          error.message);

    const uint32_t *values = sim->result.setting.values;
    check(values[METHOD] == BY_RING && values[WORKERS] == 3 && values[CONCURRENCY] >= 64,
          "seed %ju: %s", (uintmax_t)sim->seed, SETTING_TEXT(sim->result.setting));
    assert_true(sim->now_usec <= 60.0 * SEC);
}

TEST(other_knobs_with_slow_trials_need_no_hints) {
    for (uint64_t seed = 1; seed <= 5; seed++) {
        SIM(sim, level_drive(), seed);
        search_database(&sim, false);
        assert_near(sim.result.gain.ratio, (4.0 / 3 + 6.0 / 3) / (4.0 / 8 + 6.0 / 64), 0.1);
    }
}

TEST(a_workload_that_confirms_its_pick_gets_only_the_search) {
    SIM(sim, level_drive(), 1);
    search_database(&sim, true);
    assert_true(sim.result.gain.ratio == 0 && sim.result.rates[0].bytes_per_second == 0);
    assert_int_equal(sim.runner.warnings.n, 0);
}

RUN_TESTS(T(the_defaults_are_the_simplest_and_threads_the_costliest),
          T(ties_give_the_defaults_every_time_and_early),
          T(an_early_choice_does_not_make_the_rates_too_sure), T(a_tie_needs_evidence),
          T(threads_must_earn_their_cost), T(the_search_goes_down_to_a_shallow_queue),
          T(an_early_answer_still_has_narrow_rates), T(eight_ranks_get_a_setting_of_their_own),
          T(a_saturated_core_gets_more_threads_with_or_without_hints),
          T(a_gain_in_writes_alone_is_found), T(a_plateau_in_reads_does_not_end_the_search),
          T(a_second_thread_is_tried_where_there_are_no_cores_for_four),
          T(a_narrow_ridge_is_reached_with_one_thread),
          T(a_sweep_that_cannot_tell_says_so_and_changes_nothing),
          T(the_standing_setting_yields_only_to_a_clear_gain_or_a_needless_cost),
          T(under_noise_the_pick_is_good_and_its_account_true),
          T(spent_credits_do_not_flatter_a_slow_setting),
          T(a_setting_does_not_win_for_having_had_no_write_trial),
          T(a_deeper_queue_is_found_where_threads_spoil_the_writes),
          T(very_slow_defaults_leave_time_for_their_rivals),
          T(guesses_are_tried_whatever_their_predicted_price),
          T(settings_that_are_predicted_to_be_hopeless_get_few_trials),
          T(a_costly_pick_that_proves_no_gain_gives_way),
          T(a_pick_whose_first_pairs_were_unlucky_gets_more),
          T(a_failing_setting_is_skipped_with_its_reason),
          T(when_every_setting_fails_so_does_the_sweep),
          T(other_knobs_with_slow_trials_need_no_hints),
          T(a_workload_that_confirms_its_pick_gets_only_the_search))
