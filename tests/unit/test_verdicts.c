/* Histograms, rounds and trends, on data with known parameters. */
#include "render/contrast.h"
#include "stats/estimate.h"
#include "stats/trend.h"
#include "tests/sim/duel.h"
#include "tests/unit/unit.h"

TEST(a_histogram_has_the_quantiles_of_its_values) {
    for (uint64_t seed = 0; seed < 50; seed++) {
        Random random = {seed};
        Histogram histogram = {0};
        double values[1001], scale = exp(5 + 12 * random_unit(&random));
        for (size_t i = 0; i < LENGTH(values); i++) {
            values[i] = round(scale * exp(sim_normal(&random)));
            histogram_add(&histogram, (uint32_t)values[i]);
        }
        assert_near(histogram_quantile(&histogram, 0.5), median(values, LENGTH(values)) / 10, 0.02);
        assert_near(histogram_quantile(&histogram, 0.99), values[990] / 10, 0.02);
        assert_near(histogram_mean(&histogram), plain_mean(values, LENGTH(values)).mean / 10, 1e-9);
    }
    Histogram longest = {0};
    histogram_add(&longest, UINT32_MAX);
    assert_near(histogram_quantile(&longest, 1), UINT32_MAX / 10.0, 0.02);
}

TEST(each_verdict_on_a_ratio) {
    assert_int_equal(contrast_of((Ratio){1.1, 1.05, 1.15}), CONTRAST_FASTER);
    assert_int_equal(contrast_of((Ratio){0.5, 0.3, 0.9}), CONTRAST_SLOWER);
    assert_int_equal(contrast_of((Ratio){1.005, 1.001, 1.009}), CONTRAST_NO_DIFFERENCE);
    assert_int_equal(contrast_of((Ratio){1.1, 0.9, 1.3}), CONTRAST_TOO_NOISY);
}

TEST(a_comparison_under_noise_tells_unequal_things_apart_and_equal_ones_not) {
    unsigned alarms = 0, found = 0;
    for (uint64_t seed = 1; seed <= 200; seed++) {
        CLEANUP(sim_done) Sim sim;
        sim_init(&sim, drive_draw(seed), 1);
        alarms +=
            sim_compare(&sim, DEEPSPEED_DEFAULTS, DEEPSPEED_DEFAULTS).verdict <= CONTRAST_SLOWER;
        found += sim_compare(&sim, DEEPSPEED_DEFAULTS, (Aio){4 * KIB, 1, 1, false, true}).verdict ==
                 CONTRAST_SLOWER;
    }
    assert_in_range(alarms, 0, 10);
    assert_in_range(found, 195, 200);
}

/* Percentages of the first rate, up to a 0, each known to within 3%. */
static Trend judge(const double *percents) {
    Rate readings[MAX_READINGS];
    size_t n = 0;
    for (; percents[n] > 0; n++)
        readings[n] = (Rate){(uint64_t)(1e6 * percents[n]), (uint64_t)(0.97e6 * percents[n]),
                             (uint64_t)(1.03e6 * percents[n])};
    return trend_judge(readings, n);
}
#define JUDGE(...) judge((const double[]){__VA_ARGS__, 0})

TEST(a_drop_is_dated_and_never_becomes_normal) {
    assert_int_equal(JUDGE(100).verdict, CHECK_FIRST);
    assert_int_equal(JUDGE(100, 97).verdict, CHECK_OK);
    assert_int_equal(JUDGE(100, 80).verdict, CHECK_DROP);
    Trend trend = JUDGE(100, 101, 99, 80, 80, 80, 80, 80, 80, 80, 80, 80);
    assert_true(trend.verdict == CHECK_DROP && trend.since == 3);
    assert_near(trend.of_normal.ratio, 0.8, 0.01);
    assert_int_equal(JUDGE(100, 101, 50, 100).verdict, CHECK_OK);
    assert_int_equal(JUDGE(100, 101, 50, 100, 85).verdict, CHECK_DROP);
    assert_int_equal(JUDGE(100, 100, 140, 100).verdict, CHECK_OK);
}

TEST(a_drive_that_always_swings_needs_a_larger_drop) {
    assert_int_equal(JUDGE(100, 120, 95, 118, 100, 122, 92).verdict, CHECK_OK);
    assert_int_equal(JUDGE(100, 120, 95, 118, 100, 122, 50).verdict, CHECK_DROP);
    assert_int_equal(JUDGE(100, 50, 100, 85).verdict, CHECK_DROP);
}

TEST(a_slow_slide_is_a_decline) {
    Trend trend = JUDGE(100, 100, 100, 100, 99, 98, 96, 95, 94, 92, 91, 90, 89, 88);
    assert_true(trend.verdict == CHECK_DECLINE && trend.since == 6);
    assert_near(trend.of_normal.ratio, 0.88, 0.01);
    assert_int_equal(JUDGE(100, 96, 92, 88, 84, 80).verdict, CHECK_DECLINE);
    assert_int_equal(JUDGE(100, 100, 100, 100, 99, 98, 96, 95, 94, 92, 91, 90, 89, 100).verdict,
                     CHECK_OK);
}

RUN_TESTS(T(a_histogram_has_the_quantiles_of_its_values), T(each_verdict_on_a_ratio),
          T(a_comparison_under_noise_tells_unequal_things_apart_and_equal_ones_not),
          T(a_drop_is_dated_and_never_becomes_normal),
          T(a_drive_that_always_swings_needs_a_larger_drop), T(a_slow_slide_is_a_decline))
