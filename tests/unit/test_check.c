/* The verdict on a check's rates, from what the store knows of its drive. */
#include "base/text.h"
#include "daemon/jobs/check.h"
#include "stats/rates.h"
#include "tests/unit/unit.h"

static Error error;
static char advice[sizeof((Study){0}).advice]; /* Of the last check that was judged. */

#define PRECISE 1.03
#define ONE_TRIAL 2.7

static Rate rate_of(double mibs, double factor) {
    double rate = mibs * MIB;
    return (Rate){.bytes_per_second = (uint64_t)rate,
                  .low = (uint64_t)(rate / factor),
                  .high = (uint64_t)(rate * factor)};
}

static Recommendation result_of(Source source, Rate rate) {
    return (Recommendation){.status = STATUS_FRESH,
                            .source = source,
                            .device = {.id = "a", .model = "Fast"},
                            .workload = workload_from_options(&(WorkloadOptions){0}),
                            .setting = knobs_defaults(&aio_knobs),
                            .read = rate,
                            .write = rate};
}

static void store(Store *to, Run *run) {
    assert_ok(store_add_runs(to, (RunList){.items = run, .n = 1}, &error));
}

static Store *open_with(const char *folder, Source source, Rate rate) {
    Store *opened = NULL;
    assert_ok(store_open(folder, &opened, &error));
    store(opened, &(Run){.recommendation = result_of(source, rate)});
    return opened;
}

static Check judge(Store *in, Rate rate) {
    Recommendation answer = result_of(SOURCE_MEASURED, rate);
    JobSpec job;
    assert_ok(check_make_spec(&answer, false, &job, &error));
    SCOPED(Run) run = {.study = {.kind = KIND_CHECK,
                                 .device = answer.device,
                                 .check = {.read = rate, .write = rate}}};
    assert_ok(check_conclude(in, &job, &run, &error));
    store(in, &run);
    TEXT_SET(advice, run.study.advice);
    return run.study.check;
}

TEST(a_rough_reading_neither_passes_a_slow_drive_nor_hides_a_later_drop) {
    FOLDER(folder);
    CLEANUP(store_closep) Store *known = open_with(folder, SOURCE_MEASURED, rate_of(700, PRECISE));
    assert_int_equal(judge(known, rate_of(700, ONE_TRIAL)).verdict, CHECK_OK);
    Check rough = judge(known, rate_of(350, ONE_TRIAL));
    assert_true(rough.inconclusive && rough.verdict == CHECK_BUSY);
    assert_contains(advice, "check again");
    assert_int_equal(judge(known, rate_of(350, PRECISE)).verdict, CHECK_DROP);
}

TEST(a_rough_result_does_not_pass_a_drive_at_a_third_of_its_speed) {
    static const Source sources[] = {SOURCE_MEASURED, SOURCE_IMPORTED};
    for (size_t i = 0; i < LENGTH(sources); i++) {
        FOLDER(folder);
        CLEANUP(store_closep) Store *known = open_with(folder, sources[i], rate_of(900, 4));
        Check slow = judge(known, rate_of(300, PRECISE));
        assert_true(slow.inconclusive && slow.verdict == CHECK_BUSY);
        assert_contains(advice, "33%");
        assert_contains(advice, "too rough");
        assert_int_equal(judge(known, rate_of(850, PRECISE)).verdict, CHECK_OK);
    }
}

TEST(a_drive_stays_slow_against_its_import_however_often_it_is_checked) {
    FOLDER(folder);
    CLEANUP(store_closep) Store *known = open_with(folder, SOURCE_IMPORTED, rate_of(699, PRECISE));
    for (int i = 0; i < 3; i++)
        assert_int_equal(judge(known, rate_of(321, PRECISE)).verdict, CHECK_DROP);
    assert_int_equal(judge(known, rate_of(650, PRECISE)).verdict, CHECK_OK);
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
    Recommendation answer = result_of(SOURCE_MEASURED, rate_of(100, PRECISE));
    answer.sustained = (Sustained){
        .direction = DIRECTION_WRITE, .cliff_bytes = GIB, .sustained_bytes_per_second = 100 * MIB};
    JobSpec job;
    assert_ok(check_make_spec(&answer, false, &job, &error));
    check_fit_time(&job, MINUTE);
    assert_int_equal(job.cliff.cliff_bytes, GIB);
    check_fit_time(&job, 10 * SEC);
    assert_true(job.cliff.cliff_bytes == 0 && job.time_usec == 5 * SEC);
}

RUN_TESTS(T(a_rough_reading_neither_passes_a_slow_drive_nor_hides_a_later_drop),
          T(a_rough_result_does_not_pass_a_drive_at_a_third_of_its_speed),
          T(a_drive_stays_slow_against_its_import_however_often_it_is_checked),
          T(falling_short_takes_both_a_large_loss_and_intervals_apart),
          T(a_drive_is_like_a_known_one_unless_it_may_be_slower_or_is_surely_faster),
          T(a_cliff_is_passed_whole_or_not_at_all))
