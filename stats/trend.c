#include "stats/trend.h"

#include "stats/estimate.h"

/* Two directions and two tests share one false alarm in 20. Normal noise would need only 2.25, but
 * a drive's slow spells give it a longer tail. */
#define LEAST_SDS 2.5

#define LEAST_LOSS 0.085    /* Of the log: 8%. Less is not worth draining a node for. */
#define DAY_TO_DAY_SD 0.015 /* The least scatter that is assumed from one check to the next. */
#define NORMAL_95 1.96      /* The half-width of a 95% interval, in standard deviations. */
#define MEDIAN_VARIANCE 1.4 /* That of a median of a few values, against that of their mean. */

/* A slide starts where the readings are a third of a loss down, and is over once half is made up.
 */
#define SLIDE_BEGINS (LEAST_LOSS / 3)
#define SLIDE_ENDS (LEAST_LOSS / 2)

enum { LEVEL_READINGS = 5, DECLINE_READINGS = 3 };

/* The readings that were not themselves a drop. Only those say what is normal. */
typedef struct Normals {
    Estimate items[MAX_READINGS];
    size_t index[MAX_READINGS], n;
} Normals;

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
    double sd = log((double)MAX(rate.high, 1) / (double)MAX(rate.low, 1)) / (2 * NORMAL_95);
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
    return (Estimate){median(values, n),
                      sqrt(variance * (n > 2 ? MEDIAN_VARIANCE : 1) / (double)n)};
}

static Estimate recent_level(const Normals *normals, double *ret_typical_sd) {
    size_t n = MIN(normals->n, LEVEL_READINGS);
    return level_of(normals->items + normals->n - n, n, ret_typical_sd);
}

static Estimate change_from(Estimate level, Estimate now, double least_sd) {
    return (Estimate){now.mean - level.mean, hypot(level.sd, fmax(now.sd, least_sd))};
}

static bool is_loss(Estimate change) {
    return -change.mean > fmax(LEAST_LOSS, LEAST_SDS * change.sd);
}

/* The first of the normal readings from which on all lay clearly below the level. */
static size_t start_of_slide(const Normals *normals, Estimate level, size_t otherwise) {
    for (size_t i = normals->n; i > 1 && normals->items[i - 1].mean < level.mean - SLIDE_BEGINS;
         i--)
        otherwise = normals->index[i - 1];
    return otherwise;
}

static Trend make_trend(CheckVerdict verdict, Estimate change, Estimate level, size_t since) {
    return (Trend){.verdict = verdict,
                   .of_normal = estimate_ratio(change, NORMAL_95),
                   .normal = exp(level.mean),
                   .since = since};
}

/* Whether the first step down from the normal readings was a loss in itself. */
static bool fell_at_once(const Normals *normals, Estimate first_slow) {
    return normals->n < DECLINE_READINGS ||
           normals->items[normals->n - 1].mean - first_slow.mean > LEAST_LOSS;
}

/* Whether the latest normal readings lie a whole loss below the earliest, by small steps. */
static bool has_slid(const Normals *normals, Estimate early) {
    if (normals->n < 2 * (size_t)DECLINE_READINGS)
        return false;
    Estimate late =
        level_of(normals->items + normals->n - DECLINE_READINGS, DECLINE_READINGS, &(double){0});
    return is_loss(change_from(early, late, 0)) &&
           normals->items[normals->n - 1].mean <= early.mean - SLIDE_ENDS;
}

Trend trend_judge(const Rate *readings, size_t n) {
    if (n < 2)
        return (Trend){.verdict = CHECK_FIRST};
    double between_sd = day_to_day_sd(readings, n);
    Estimate all[MAX_READINGS] = {0};
    for (size_t i = 0; i < n; i++)
        all[i] = estimate_of(readings[i], between_sd);

    /* Each reading is held against the normal ones before it, and joins them unless it is a loss.
     */
    Normals normals = {.items = {all[0]}, .n = 1};
    Estimate level = {0};
    Estimate change = {0};
    double typical_sd = 0;
    for (size_t i = 1; i < n; i++) {
        level = recent_level(&normals, &typical_sd);
        change = change_from(level, all[i], typical_sd);
        if (!is_loss(change)) {
            normals.index[normals.n] = i;
            normals.items[normals.n++] = all[i];
        }
    }

    size_t first_slow = normals.index[normals.n - 1] + 1;
    bool slow_now = first_slow < n;
    Estimate early = level_of(normals.items, MIN((normals.n + 1) / 2, LEVEL_READINGS), &typical_sd);
    if (slow_now && fell_at_once(&normals, all[first_slow]))
        return make_trend(CHECK_DROP, change, level, first_slow);
    if (!slow_now && !has_slid(&normals, early))
        return make_trend(CHECK_OK, change, level, 0);
    size_t since = start_of_slide(&normals, early, MIN(first_slow, n - 1));
    return make_trend(CHECK_DECLINE, change_from(early, all[n - 1], typical_sd), early, since);
}
