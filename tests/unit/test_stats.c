/* Draws data from known parameters, and checks that the estimators find them. */
#include "consumers/postgres/worker/rounds.h"
#include "measure/strategies/history.h"
#include "stats/estimate.h"
#include "tests/sim/sim.h"
#include "tests/unit/unit.h"

TEST(distributions_match_their_tables) {
    assert_near(normal_below(1.959964), 0.975, 1e-6);
    assert_near(student_95(1), 12.706, 1e-3);
    assert_near(student_95(5), 2.571, 2e-3);
    assert_near(student_95(30), 2.042, 1e-3);
}

TEST(the_trimmed_mean_holds_its_coverage_through_a_stall) {
    unsigned held = 0;
    for (uint64_t seed = 0; seed < 2000; seed++) {
        Random random = {seed};
        double values[15];
        for (size_t i = 0; i < LENGTH(values); i++)
            values[i] = 3 + sim_normal(&random) + (i == 0 ? 1000 : 0);
        Estimate found = trimmed_mean(values, LENGTH(values));
        held += fabs(found.mean - 3) <= estimate_margin(found);
    }
    assert_in_range(held, 1840, 1960);
}

TEST(one_stall_does_not_move_the_mean_of_a_few_values) {
    for (size_t n = 3; n <= 5; n++) {
        double values[] = {1000, 3, 3, 3, 3};
        assert_near(trimmed_mean(values, n).mean, 3, 1e-9);
    }
}

TEST(a_series_holds_its_coverage_when_noise_outlasts_a_value) {
    unsigned held = 0;
    for (uint64_t seed = 0; seed < 2000; seed++) {
        Random random = {seed};
        double values[32];
        for (size_t i = 0; i < LENGTH(values); i++)
            values[i] = i % 8 ? values[i - 1] : sim_normal(&random);
        held +=
            fabs(plain_mean(values, LENGTH(values)).mean) <= lasting_margin(values, LENGTH(values));
    }
    assert_in_range(held, 1860, 1940);
}

/* The gain of a side that is `factor` times as fast, but for a stall in one side's first round. */
static Ratio gain_with_stall(size_t n, double factor, size_t stalled_side) {
    Series speeds[2] = {0};
    for (size_t i = 0; i < n; i++) {
        speeds[0].values[i] = 1;
        speeds[1].values[i] = factor;
    }
    speeds[stalled_side].values[0] /= 5;
    return series_ratio(&speeds[1], &speeds[0], SHORT_TRIAL_MARGIN);
}

TEST(one_stall_neither_hides_a_gain_nor_a_loss) {
    for (size_t n = 3; n <= MOST_SERVER_ROUNDS; n++) {
        assert_near(gain_with_stall(n, 1.3, 1).ratio, 1.3, 1e-9);
        assert_near(gain_with_stall(n, 0.8, 0).ratio, 0.8, 1e-9);
    }
    /* So few rounds cannot tell that it was only a stall, and the interval says so. */
    assert_true(gain_with_stall(3, 1.3, 1).low < 1);
}

/* How many rounds of a second each a question gets, from half of 20 s. */
static size_t rounds_given(Standing standing) {
    Turns turns = {.rounds = {.n = 2, .usec = 2 * SEC}};
    while (!turns_are_over(&turns, standing, 20 * SEC, 0.5))
        turns.rounds.usec = ++turns.rounds.n * SEC;
    return turns.rounds.n;
}

TEST(a_postgres_setting_that_has_lost_leaves_time_for_another) {
    assert_int_equal(rounds_given(STANDING_OPEN), 10);
    assert_int_equal(rounds_given(STANDING_LOST), 3);
}

TEST(a_matrix_times_its_inverse_is_the_identity) {
    enum { N = 19 };
    Random random = {1};
    double factor[N][N], matrix[N][N], inverse[N][N];
    for (size_t i = 0; i < (size_t)N * N; i++)
        factor[i / N][i % N] = sim_normal(&random);
    for (size_t i = 0; i < (size_t)N * N; i++)
        inverse[i / N][i % N] = matrix[i / N][i % N] = dot(factor[i / N], factor[i % N], N);
    assert_ok(matrix_factor((double *)inverse, N));
    factor_invert((double *)inverse, N, (double *)inverse);
    for (size_t i = 0; i < (size_t)N * N; i++)
        assert_true(fabs(dot(matrix[i / N], inverse[i % N], N) - (i / N == i % N)) < 1e-7);
    assert_int_equal(matrix_factor((double[]){1, 2, 2, 1}, 2), -EDOM);
}

TEST(a_factor_solves_its_matrix) {
    double matrix[] = {4, 0, 0, 2, 10, 0, -2, 5, 21};
    double vector[] = {2, 37, 71};
    assert_ok(matrix_factor(matrix, 3));
    factor_whiten(matrix, 3, vector);
    factor_finish(matrix, 3, vector);
    for (size_t i = 0; i < LENGTH(vector); i++)
        assert_near(vector[i], (double)i + 1, 1e-9);
}

static Cliff find_in_noise(uint64_t seed, double ratio) {
    Random random = {seed};
    Stretch stretches[40];
    for (size_t i = 0; i < LENGTH(stretches); i++)
        stretches[i] =
            (Stretch){.start_usec = (i + 1) * SEC,
                      .usec = 1,
                      .expected_usec = (i < 25 ? 1 : ratio) * exp(0.1 * sim_normal(&random))};
    return history_find_cliff(&(History){stretches, LENGTH(stretches)}, 0);
}

TEST(a_cliff_is_found_where_it_is_and_nowhere_else) {
    for (uint64_t seed = 0; seed < 200; seed++) {
        Cliff cliff = find_in_noise(seed, 0.4);
        check(cliff.at_usec == 26 * SEC, "seed %ju", (uintmax_t)seed);
        assert_near(cliff.ratio, 0.4, 0.15);
        check(!find_in_noise(seed, 1).at_usec && !find_in_noise(seed, 2).at_usec, "seed %ju",
              (uintmax_t)seed);
    }
}

TEST(a_cache_that_drained_in_a_pause_does_not_hide_its_cliff) {
    Stretch stretches[16];
    for (size_t i = 0; i < LENGTH(stretches); i++)
        stretches[i] = (Stretch){.start_usec = (i + 1 + (i >= 14 ? 5 : 0)) * SEC,
                                 .usec = 1,
                                 .expected_usec = i < 12 || i == 14 ? 1 : 0.3};
    History slow_again = {stretches, 16}, recovered = {stretches, 15};
    assert_int_equal(history_find_cliff(&slow_again, 0).at_usec, 0);
    assert_int_equal(history_find_recurring_cliff(&slow_again).at_usec, 13 * SEC);
    assert_int_equal(history_find_recurring_cliff(&recovered).at_usec, 0);
}

RUN_TESTS(T(a_cache_that_drained_in_a_pause_does_not_hide_its_cliff),
          T(distributions_match_their_tables),
          T(the_trimmed_mean_holds_its_coverage_through_a_stall),
          T(one_stall_does_not_move_the_mean_of_a_few_values),
          T(a_series_holds_its_coverage_when_noise_outlasts_a_value),
          T(one_stall_neither_hides_a_gain_nor_a_loss),
          T(a_postgres_setting_that_has_lost_leaves_time_for_another),
          T(a_matrix_times_its_inverse_is_the_identity), T(a_factor_solves_its_matrix),
          T(a_cliff_is_found_where_it_is_and_nowhere_else))
