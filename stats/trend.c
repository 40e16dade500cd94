#include "stats/trend.h"

#include "stats/estimate.h"

#define LEAST_LOSS 0.085 /* Of the log: 8%. Less is not worth draining a node for. */
#define LEAST_SDS 2.4    /* Two directions and two tests share one false alarm in 20. */
#define DAY_TO_DAY_SD 0.015

enum { LEVEL_READINGS = 5, DECLINE_READINGS = 3 };

/* The readings that were not themselves a drop. Only those say what is normal. */
typedef struct Sound {
    Estimate items[MAX_READINGS];
    size_t index[MAX_READINGS], n;
} Sound;

/* Noise that outlasts a check hides from its interval, but shows between checks. Only rises count,
 * since a fall may be a real loss; and it takes two, since one may be a repair. */
static double day_to_day_sd(const Rate *readings, size_t n) {
    double rises[MAX_READINGS] = {0};
    size_t n_rises = 1;
    for (size_t i = 1; i < n; i++)
        if (readings[i].bytes_per_second > readings[i - 1].bytes_per_second)
            rises[n_rises++] = log((double)readings[i].bytes_per_second /
                                   (double)MAX(readings[i - 1].bytes_per_second, 1));
    /* With the leading 0, an even number of rises gives the lower of the middle two. */
    size_t skipped = n_rises % 2 == 0;
    return fmax(n_rises > 2 ? median(rises + skipped, n_rises - skipped) : 0, DAY_TO_DAY_SD);
}

static Estimate estimate_of(Rate rate, double between_sd) {
    double sd = log((double)MAX(rate.high, 1) / (double)MAX(rate.low, 1)) / (2 * 1.96);
    return (Estimate){log((double)MAX(rate.bytes_per_second, 1)), hypot(sd, between_sd)};
}

/* A reading's own interval may be narrow by luck, so each counts as no surer than they are on
 * average. */
static Estimate level_of(const Estimate *items, size_t n, double *ret_typical_sd) {
    double values[MAX_READINGS], variance = 0;
    for (size_t i = 0; i < n; i++) {
        values[i] = items[i].mean;
        variance += square(items[i].sd) / (double)n;
    }
    *ret_typical_sd = sqrt(variance);
    return (Estimate){median(values, n), sqrt(variance * (n > 2 ? 1.4 : 1) / (double)n)};
}

static Estimate recent_level(const Sound *sound, double *ret_typical_sd) {
    size_t n = MIN(sound->n, LEVEL_READINGS);
    return level_of(sound->items + sound->n - n, n, ret_typical_sd);
}

static Estimate change_from(Estimate level, Estimate now, double least_sd) {
    return (Estimate){now.mean - level.mean, hypot(level.sd, fmax(now.sd, least_sd))};
}

static bool is_loss(Estimate change) {
    return -change.mean > fmax(LEAST_LOSS, LEAST_SDS * change.sd);
}

/* The first of the sound readings from which on all lay clearly below the level. */
static size_t start_of_slide(const Sound *sound, Estimate level, size_t otherwise) {
    for (size_t i = sound->n; i > 1 && sound->items[i - 1].mean < level.mean - LEAST_LOSS / 3; i--)
        otherwise = sound->index[i - 1];
    return otherwise;
}

Trend trend_judge(const Rate *readings, size_t n) {
    if (n < 2)
        return (Trend){CHECK_FIRST};
    double between_sd = day_to_day_sd(readings, n);
    Estimate all[MAX_READINGS] = {0};
    for (size_t i = 0; i < n; i++)
        all[i] = estimate_of(readings[i], between_sd);
    Sound sound = {.items = {all[0]}, .n = 1};
    Estimate level = {0}, change = {0};
    double typical_sd = 0;
    for (size_t i = 1; i < n; i++) {
        level = recent_level(&sound, &typical_sd);
        change = change_from(level, all[i], typical_sd);
        if (!is_loss(change)) {
            sound.index[sound.n] = i;
            sound.items[sound.n++] = all[i];
        }
    }

    size_t last_sound = sound.index[sound.n - 1];
    Estimate early = level_of(sound.items, MIN((sound.n + 1) / 2, LEVEL_READINGS), &typical_sd);
    if (last_sound < n - 1) {
        /* Small steps add up to a loss too, but no one of them is a drop. */
        bool sudden = sound.items[sound.n - 1].mean - all[last_sound + 1].mean > LEAST_LOSS ||
                      sound.n < DECLINE_READINGS;
        if (sudden)
            return (Trend){CHECK_DROP, estimate_ratio(change, 1.96), exp(level.mean),
                           last_sound + 1};
    } else {
        Estimate late =
            sound.n >= 2 * (size_t)DECLINE_READINGS
                ? level_of(sound.items + sound.n - DECLINE_READINGS, DECLINE_READINGS, &(double){0})
                : early;
        if (!is_loss(change_from(early, late, 0)) ||
            sound.items[sound.n - 1].mean > early.mean - LEAST_LOSS / 2)
            return (Trend){CHECK_OK, estimate_ratio(change, 1.96), exp(level.mean)};
    }
    change = change_from(early, all[n - 1], typical_sd);
    return (Trend){CHECK_DECLINE, estimate_ratio(change, 1.96), exp(early.mean),
                   start_of_slide(&sound, early, MIN(last_sound + 1, n - 1))};
}
