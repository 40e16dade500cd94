/* One figure of something that is measured round after round, and its 95% intervals. */
#pragma once

#include "stats/estimate.h"

enum { MOST_ROUNDS = 240 };

/* A margin is the half-width of the interval of a log. No number of rounds removes these: */
#define UNSEEN_MARGIN 0.024     /* Slow drift and rare stalls, which a few seconds cannot show. */
#define PAIRED_MARGIN 0.005     /* What is left of that between trials that take turns. */
#define SHORT_TRIAL_MARGIN 0.02 /* How far short trials may misjudge a pair of settings. */

#define UNKNOWN_MARGIN 1.0 /* Of a single trial: a factor of e. */

typedef struct Series {
    double values[MOST_ROUNDS]; /* 0 for a round that it missed. */
    double bytes, usec;         /* The totals, for a series of speeds. */
} Series;

/* Speeds are in bytes a microsecond. */
void series_add_speed(Series *series, size_t round, uint64_t bytes, double speed);

/* The logs of its values, or of their ratios to those of `base` in the rounds that both have.
 * Returns how many there are. `base` may be NULL. */
size_t series_logs(const Series *series, const Series *base, double ret[MOST_ROUNDS]);

/* The trimmed mean of those logs. With fewer than two, its margin is UNKNOWN_MARGIN. */
Estimate series_estimate(const Series *series, const Series *base);

/* The same as a ratio, whose interval also has `fixed_margin`. */
Ratio series_ratio(const Series *series, const Series *base, double fixed_margin);

/* The margin of its mean, where no other series takes the noise out. */
double series_margin(const Series *series);

/* Total bytes over total time, so that stalls count. */
Rate series_rate(const Series *series, double margin);

Ratio ratio_with_margin(double log_ratio, double margin);
