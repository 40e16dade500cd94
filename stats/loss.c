#include "stats/loss.h"

#include "base/numbers.h"

#define LEAST_DIFFERENCE 1.01 /* An interval must clear this to count as a difference. */
#define SAME_WITHIN 1.05      /* One that lies within this rules a difference out. */

bool is_slower(Ratio ratio, double limit, double sure_limit) {
    return ratio.ratio < limit && ratio.high < sure_limit;
}

bool is_faster(Ratio ratio, double limit, double sure_limit) {
    return ratio.ratio > limit && ratio.low > sure_limit;
}

Contrast contrast_of(Ratio ratio) {
    if (is_faster(ratio, 1, LEAST_DIFFERENCE))
        return CONTRAST_FASTER;
    if (is_slower(ratio, 1, 1 / LEAST_DIFFERENCE))
        return CONTRAST_SLOWER;
    if (ratio.low >= 1 / SAME_WITHIN && ratio.high <= SAME_WITHIN)
        return CONTRAST_NO_DIFFERENCE;
    return CONTRAST_TOO_NOISY;
}

Ratio share_of(Rate rate, Rate expected) {
    return (Ratio){.ratio =
                       (double)rate.bytes_per_second / (double)MAX(expected.bytes_per_second, 1),
                   .low = (double)rate.low / (double)MAX(expected.high, 1),
                   .high = (double)rate.high / (double)MAX(expected.low, 1)};
}

bool falls_short(Rate rate, Rate expected) {
    return rate.bytes_per_second > 0 && expected.bytes_per_second > 0 &&
           is_slower(share_of(rate, expected), LEAST_SHARE, 1);
}

bool rates_agree(Rate rate, Rate known) {
    if (known.bytes_per_second == 0)
        return true;
    double ratio = share_of(rate, known).ratio;
    /* A drive that may be slow gets a sweep, which can tell. */
    if (ratio < LEAST_SHARE)
        return false;
    /* A much faster drive is unlike the known one too. But a stall may have lowered the known rate,
     * and then its interval reaches up to the true one. */
    return ratio <= 1 / LEAST_SHARE || rate.bytes_per_second <= known.high;
}

/* Noise only ever slows a drive, so the fastest trial tells most about the drive itself. The
 * constants were chosen with bench/alarms.c, for under one false alarm in 1,000 checks. */

/* A loss must exceed the least one by this share of the noise. */
#define NOISE_SHARE 0.025

/* A peak further above its rate than this is a burst, such as of credits that then ran out. */
#define HIGHEST_PEAK 3.5

/* An uneven drive's average may lie this many times its unevenness below the level, up to a limit.
 */
#define UNEVENNESS_FACTOR 3
#define MOST_UNEVENNESS_MARGIN 0.6

/* A loss as large as the noise must last this long. A drive that seems steady may be in a steady
 * spell, so some noise is always assumed. */
#define LASTING_USEC (30.0 * SEC)
#define LEAST_NOISE 0.1
#define MOST_LASTING_USEC (55.0 * SEC)

/* One dip of a shared drive can hold steady for seconds. Only a loss that is deeper than any such
 * dip is proven sooner. */
#define LONGEST_DIP_USEC (12.0 * SEC)
#define DEEPEST_DIP 3.5

/* Another check meets other noise, which is worth this much more time. */
#define NEW_CHECK_USEC (2.0 * SEC)

/* What some readings in a row show. Speeds are logs. */
typedef struct Evidence {
    double peak; /* The most that the drive may reach at its best. */
    double mean; /* The most that its average may be. */
    double noise, usec;
} Evidence;

static double log_of(uint64_t bytes_per_second) {
    return log((double)MAX(bytes_per_second, 1));
}

static double log_peak(Rate rate) {
    return log_of(rate.bytes_per_second) + log(fmax(rate.peak, 1));
}

/* About the range of the logs of the speeds that the drive went through. */
static double noise_of(Rate rate) {
    return fmax(2 * log(fmax(rate.peak, 1)), log_of(rate.high) - log_of(rate.bytes_per_second));
}

static Evidence evidence_of(Rate reading) {
    double unevenness = fmax(log(fmax(reading.peak, 1)) - reading.peak_margin, 0);
    return (Evidence){
        .peak = reading.peak > 0 ? log_peak(reading) + reading.peak_margin : log_of(reading.high),
        .mean = log_of(reading.high) + fmin(UNEVENNESS_FACTOR * unevenness, MOST_UNEVENNESS_MARGIN),
        .noise = noise_of(reading),
        .usec = (double)reading.watched_usec,
    };
}

/* The log of the loss, or 0 if it is too small to count. */
static double find_gap(Rate level, double least_share, Evidence seen) {
    level.peak = fmin(level.peak, HIGHEST_PEAK);
    double noise = fmax(noise_of(level), seen.noise);
    double peak_gap = (level.peak > 0 ? log_peak(level) : log_of(level.low)) - seen.peak;
    if (peak_gap > -log(least_share) + NOISE_SHARE * noise)
        return peak_gap;
    /* A drive that stalls half of the time still reaches its peak. */
    double mean_gap = log_of(level.low) - seen.mean;
    return mean_gap > -log(least_share) ? mean_gap : 0;
}

static bool is_long_enough(Rate level, Evidence seen, double gap) {
    double noise = fmax(noise_of(level), seen.noise);
    double needed_usec = LASTING_USEC * fmax(square(noise / gap), LEAST_NOISE / gap);
    if (gap < log(DEEPEST_DIP))
        needed_usec = fmax(needed_usec, LONGEST_DIP_USEC);
    return seen.usec >= fmin(needed_usec, MOST_LASTING_USEC);
}

Loss loss_judge(Rate level, double least_share, const Rate *readings, size_t n) {
    if (level.bytes_per_second == 0 || readings[n - 1].bytes_per_second == 0)
        return LOSS_NONE;
    Loss loss = LOSS_NONE;
    Evidence all = {.peak = -INFINITY, .mean = -INFINITY, .usec = -NEW_CHECK_USEC};
    for (size_t i = n; i > 0 && loss != LOSS_PROVEN; i--) {
        Evidence one = evidence_of(readings[i - 1]);
        all = (Evidence){.peak = fmax(all.peak, one.peak),
                         .mean = fmax(all.mean, one.mean),
                         .noise = fmax(all.noise, one.noise),
                         .usec = all.usec + one.usec + NEW_CHECK_USEC};
        double gap = find_gap(level, least_share, all);
        if (gap == 0)
            break;
        loss = is_long_enough(level, all, gap) ? LOSS_PROVEN : LOSS_SUSPECTED;
    }
    return loss;
}

Ratio loss_share(Rate level, Rate reading, Loss loss) {
    double share = log_of(reading.bytes_per_second) - log_of(level.bytes_per_second);
    /* Noise in the level's own average can hide a loss that the peaks show. */
    if (loss != LOSS_NONE && share > log(LEAST_OWN_SHARE))
        share = log_peak(reading) - log_peak(level);
    double margin = hypot(log_of(reading.high) - log_of(reading.bytes_per_second),
                          log_of(level.high) - log_of(level.bytes_per_second));
    return (Ratio){.ratio = exp(share), .low = exp(share - margin), .high = exp(share + margin)};
}
