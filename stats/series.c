#include "stats/series.h"

#define WIDEST_MARGIN 3.0 /* Anything wider says no more, and is hard to print. */

void series_add_speed(Series *series, size_t round, uint64_t bytes, double speed) {
    series->values[round] = speed;
    series->bytes += (double)bytes;
    series->usec += (double)bytes / speed;
}

size_t series_logs(const Series *series, const Series *base, double ret[MOST_ROUNDS]) {
    size_t n = 0;
    for (size_t round = 0; round < MOST_ROUNDS; round++) {
        double divisor = base ? base->values[round] : 1;
        if (series->values[round] > 0 && divisor > 0)
            ret[n++] = log(series->values[round] / divisor);
    }
    return n;
}

Estimate series_estimate(const Series *series, const Series *base) {
    double logs[MOST_ROUNDS] = {0};
    size_t n = series_logs(series, base, logs);
    if (n < 2)
        return (Estimate){.mean = logs[0], .sd = UNKNOWN_MARGIN / student_95(1)};
    return trimmed_mean(logs, n);
}

Ratio series_ratio(const Series *series, const Series *base, double fixed_margin) {
    if (series == base)
        return ratio_with_margin(0, 0);
    Estimate estimate = series_estimate(series, base);
    return ratio_with_margin(estimate.mean, hypot(estimate_margin(estimate), fixed_margin));
}

double series_margin(const Series *series) {
    double logs[MOST_ROUNDS];
    size_t n = series_logs(series, NULL, logs);
    return n < 2 ? UNKNOWN_MARGIN : hypot(lasting_margin(logs, n), UNSEEN_MARGIN);
}

Rate series_rate(const Series *series, double margin) {
    Ratio rate = ratio_with_margin(log(fmax(series->bytes / series->usec * SEC, 1)), margin);
    return (Rate){.bytes_per_second = (uint64_t)rate.ratio,
                  .low = (uint64_t)rate.low,
                  .high = (uint64_t)rate.high};
}

Ratio ratio_with_margin(double log_ratio, double margin) {
    return estimate_ratio((Estimate){.mean = log_ratio, .sd = fmin(margin, WIDEST_MARGIN)}, 1);
}
