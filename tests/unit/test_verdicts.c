/* Histograms, comparisons and checks, on data with known parameters. */
#include "render/contrast.h"
#include "stats/estimate.h"
#include "tests/sim/checks.h"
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
        alarms += sim_compare(&sim, AIO_DEFAULTS, AIO_DEFAULTS).verdict <= CONTRAST_SLOWER;
        found += sim_compare(&sim, AIO_DEFAULTS, (Aio){4 * KIB, 1, 1, false, true}).verdict ==
                 CONTRAST_SLOWER;
    }
    assert_in_range(alarms, 0, 10);
    assert_in_range(found, 195, 200);
}

TEST(noise_alone_is_rarely_called_a_drop) {
    unsigned alarms = 0;
    for (uint64_t seed = 1; seed <= 100; seed++) {
        Patient patient;
        patient_sweep(&patient, drive_draw(seed), 1);
        for (int i = 0; i < 10; i++)
            alarms += patient_check(&patient, 1, 0) == LOSS_PROVEN;
    }
    assert_in_range(alarms, 0, 1);
}

TEST(the_first_check_finds_a_quarter_lost_on_a_drive_of_its_own) {
    unsigned found = 0;
    for (uint64_t seed = 1; seed <= 100; seed++) {
        Drive drive = drive_draw(seed);
        drive.neighbour = 0;
        Patient patient;
        patient_sweep(&patient, drive, 1);
        found += patient_check(&patient, 0.75, 0) == LOSS_PROVEN;
    }
    assert_in_range(found, 90, 100);
}

TEST(a_buffer_of_scattered_pages_is_no_fault_of_the_drive) {
    Patient patient;
    patient_sweep(&patient, drive_without_noise(drive_draw(6)), 1);
    patient.scattering = 1;
    assert_int_equal(patient_check(&patient, 1, 0), LOSS_NONE);
    assert_int_equal(patient_check(&patient, 0.75, 0), LOSS_PROVEN);
}

TEST(checks_too_short_for_a_verdict_add_up_to_one) {
    unsigned at_first = 0, at_last = 0;
    for (uint64_t seed = 1; seed <= 40; seed++) {
        Patient patient;
        patient_sweep(&patient, drive_draw(seed), 1);
        Loss loss = patient_check(&patient, 0.5, 15 * SEC);
        at_first += loss == LOSS_PROVEN;
        for (int i = 0; i < 11; i++)
            loss = patient_check(&patient, 0.5, 15 * SEC);
        at_last += loss == LOSS_PROVEN;
    }
    assert_in_range(at_first, 0, 20);
    assert_in_range(at_last, 36, 40);
}

RUN_TESTS(T(a_histogram_has_the_quantiles_of_its_values), T(each_verdict_on_a_ratio),
          T(a_comparison_under_noise_tells_unequal_things_apart_and_equal_ones_not),
          T(noise_alone_is_rarely_called_a_drop),
          T(the_first_check_finds_a_quarter_lost_on_a_drive_of_its_own),
          T(a_buffer_of_scattered_pages_is_no_fault_of_the_drive),
          T(checks_too_short_for_a_verdict_add_up_to_one))
