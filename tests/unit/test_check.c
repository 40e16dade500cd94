/* The verdict on a check's rates, from what the store knows of its drive. */
#include "base/text.h"
#include "daemon/jobs/check.h"
#include "stats/loss.h"
#include "tests/unit/unit.h"

static Error error;
static uint64_t checks_made;
static char advice[sizeof((Study){0}).advice]; /* Of the last check that was judged. */

#define PRECISE 1.03
#define ONE_TRIAL 2.7

static Rate rate_of(double mibs, double factor) {
    double rate = mibs * MIB;
    return (Rate){.bytes_per_second = (uint64_t)rate,
                  .low = (uint64_t)(rate / factor),
                  .high = (uint64_t)(rate * factor)};
}

static Result result_of(Source source, Rate rate) {
    return (Result){.status = STATUS_FRESH,
                    .source = source,
                    .device = {.id = "a", .model = "Fast"},
                    .workload = workload_from_options(&(WorkloadOptions){0}),
                    .setting = knobs_defaults(&aio_knobs),
                    .read = rate,
                    .write = rate};
}

static void store(Store *to, Run *run) {
    store_add_run(to, run);
    assert_ok(store_end(to, &error));
}

static Store *open_with(const char *folder, Source source, Rate rate) {
    Store *opened = NULL;
    assert_ok(store_open(folder, &opened, &error));
    store(opened, &(Run){.result = result_of(source, rate)});
    return opened;
}

/* A reading that was watched for so long. */
static Rate watched(double mibs, uint64_t usec) {
    Rate rate = rate_of(mibs, PRECISE);
    rate.watched_usec = usec;
    return rate;
}

static Check conclude(Store *in, Rate rate, bool accept) {
    Result answer = result_of(SOURCE_MEASURED, rate);
    JobSpec job;
    assert_ok(check_make_spec(&answer, false, &job, &error));
    job.accept = accept;
    job.device_ids = (StringList){.items = (char *[]){answer.device.id}, .n = 1};
    SCOPED(Run) run = {.study = {.kind = KIND_CHECK,
                                 .measured_at = ++checks_made,
                                 .device = answer.device,
                                 .check = {.read = rate, .write = rate}}};
    check_conclude(in, &job, &run);
    store(in, &run);
    TEXT_SET(advice, run.study.advice);
    return run.study.check;
}

static Check judge(Store *in, double mibs) {
    return conclude(in, watched(mibs, MINUTE), false);
}

#define KNOWN(name, source, mibs) \
    FOLDER(folder);               \
    CLEANUP(store_closep) Store *name = open_with(folder, source, rate_of(mibs, PRECISE))

TEST(a_drop_is_dated_and_only_accepting_it_makes_it_normal) {
    KNOWN(known, SOURCE_MEASURED, 1000);
    assert_int_equal(judge(known, 990).verdict, CHECK_OK);
    Check first = judge(known, 800);
    for (int i = 0; i < 20; i++) {
        Check later = judge(known, 800);
        assert_true(later.verdict == CHECK_DROP && later.since_at == first.measured_at);
        assert_near(later.of_normal.ratio, 0.8, 0.001);
    }
    assert_int_equal(conclude(known, watched(800, 0), true).verdict, CHECK_FIRST);
    assert_int_equal(judge(known, 800).verdict, CHECK_OK);
    assert_int_equal(judge(known, 640).verdict, CHECK_DROP);
}

TEST(checks_that_pass_do_not_move_the_level) {
    KNOWN(known, SOURCE_MEASURED, 1000);
    assert_int_equal(judge(known, 1400).verdict, CHECK_OK);
    assert_near(judge(known, 1000).of_normal.ratio, 1, 0.001);
    Check first_lower = judge(known, 950);
    for (int i = 0; i < 10; i++)
        assert_near(judge(known, 900).of_normal.ratio, 0.9, 0.001);
    Check last = judge(known, 850);
    assert_true(last.verdict == CHECK_DECLINE && last.since_at == first_lower.measured_at);
    assert_near(last.of_normal.ratio, 0.85, 0.001);
}

TEST(short_readings_add_up_until_one_is_normal) {
    KNOWN(known, SOURCE_MEASURED, 1000);
    Rate slow = watched(750, 6 * SEC);
    assert_int_equal(conclude(known, slow, false).verdict, CHECK_INCONCLUSIVE);
    assert_contains(advice, "check again");
    assert_int_equal(conclude(known, watched(1000, 0), false).verdict, CHECK_OK);
    assert_int_equal(conclude(known, slow, false).verdict, CHECK_INCONCLUSIVE);
    assert_int_equal(conclude(known, slow, false).verdict, CHECK_DROP);
}

TEST(a_drive_stays_slow_against_its_import_however_often_it_is_checked) {
    KNOWN(known, SOURCE_IMPORTED, 699);
    for (int i = 0; i < 3; i++)
        assert_int_equal(judge(known, 321).verdict, CHECK_DROP);
    assert_int_equal(judge(known, 650).verdict, CHECK_OK);
}

TEST(falling_short_takes_both_a_large_loss_and_intervals_apart) {
    Rate expected = rate_of(1000, PRECISE);
    assert_true(falls_short(rate_of(840, PRECISE), expected));
    assert_false(falls_short(rate_of(860, PRECISE), expected));
    assert_false(falls_short(rate_of(840, 1.2), expected));
    assert_false(falls_short((Rate){0}, expected));
}

TEST(a_drive_is_like_a_known_one_unless_it_may_be_slower_or_is_surely_faster) {
    Rate known = rate_of(1000, PRECISE);
    assert_true(rates_agree(rate_of(860, PRECISE), known));
    assert_true(rates_agree(rate_of(1160, PRECISE), known));
    assert_false(rates_agree(rate_of(840, ONE_TRIAL), known));
    assert_false(rates_agree(rate_of(1190, ONE_TRIAL), known));

    Rate stalled = rate_of(700, 1.6);
    assert_true(rates_agree(rate_of(1000, PRECISE), stalled));
    assert_false(rates_agree(rate_of(1200, PRECISE), stalled));
    assert_false(rates_agree(rate_of(500, PRECISE), stalled));
}

TEST(a_cliff_is_passed_whole_or_not_at_all) {
    Result answer = result_of(SOURCE_MEASURED, rate_of(100, PRECISE));
    answer.sustained = (Sustained){
        .direction = DIRECTION_WRITE, .cliff_bytes = GIB, .sustained_bytes_per_second = 100 * MIB};
    JobSpec job;
    assert_ok(check_make_spec(&answer, false, &job, &error));
    check_fit_time(&job, MINUTE);
    assert_int_equal(job.cliff.cliff_bytes, GIB);
    check_fit_time(&job, 10 * SEC);
    assert_true(job.cliff.cliff_bytes == 0 && job.time_usec == 5 * SEC);
}

RUN_TESTS(T(a_drop_is_dated_and_only_accepting_it_makes_it_normal),
          T(checks_that_pass_do_not_move_the_level), T(short_readings_add_up_until_one_is_normal),
          T(a_drive_stays_slow_against_its_import_however_often_it_is_checked),
          T(falling_short_takes_both_a_large_loss_and_intervals_apart),
          T(a_drive_is_like_a_known_one_unless_it_may_be_slower_or_is_surely_faster),
          T(a_cliff_is_passed_whole_or_not_at_all))
