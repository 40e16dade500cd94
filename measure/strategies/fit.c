#include "measure/strategies/fit.h"

/* Each trial is held against this many before it. Trials further apart share too little. */
enum { REACH = 3 };

/* An upset is a stall or a change in the device's speed. This is the usual size of one, in logs. */
#define UPSET_SD 0.45
#define LEAST_UPSET_CHANCE 0.02 /* However short the trials. */
#define MOST_UPSET_CHANCE 0.95
#define MOST_UPSETS_PER_SECOND 10.0
#define FEWEST_UPSETS_PER_SECOND 0.02

/* The fit starts as if the jitter were this large and halves it in each pass, so that it settles
 * on the solution that most ratios agree with, and not on the nearest one. */
#define FIRST_JITTER_SD 0.14
#define LEAST_JITTER_SD 0.003

/* Only ratios are measured, so a slight pull towards 0 has to fix the common constant. */
#define PULL_TO_ZERO 0.05

/* The expected noise counts for as much as this many ratios. */
#define EXPECTED_JITTER_WEIGHT 3.0

/* In one trial. A long trial averages many upsets out, and what is left of them is jitter. */
#define MOST_EXPECTED_UPSETS 0.2

/* With fewer trials, a setting's effect follows its noise too closely to show it. */
#define TRIALS_TO_SHOW_NOISE 3

/* See find_doubts(). */
#define MOST_DOUBT_CHANCE 0.6

/* A collapse is a run of trials, up to the latest, that are about as slow as it is and outlast a
 * stall. Some of them had only this share of what the same settings had reached before. */
#define COLLAPSE_RATIO 0.3
#define THROTTLED_SPREAD 2.5
#define LEAST_COLLAPSE_USEC (500 * MSEC)
enum { FALLS_TO_BE_SURE = 2 };

const Noise usual_noise = {.jitter_variance = 0.03 * 0.03, .upsets_per_second = 1};

/* Two trials that ran close together. */
typedef struct Pair {
    size_t later, earlier; /* Their settings. */
    double log_ratio;
    double upset_chance; /* Before the ratio is looked at. */
} Pair;

typedef struct Pairs {
    Pair items[REACH * FIT_MAX_TRIALS];
    size_t n;
} Pairs;

static double chance_of_upset(Noise noise, double usec) {
    double calm = (1 - LEAST_UPSET_CHANCE) * exp(-noise.upsets_per_second * usec / SEC);
    return fmin(1 - calm, MOST_UPSET_CHANCE);
}

static void list_pairs(const Fit *fit, Pairs *pairs) {
    pairs->n = 0;
    for (size_t i = 1; i < fit->observations.n; i++) {
        const Observation *later = &fit->observations.items[i];
        for (const Observation *earlier = later - MIN(i, (size_t)REACH); earlier < later;
             earlier++) {
            double usec = (double)(later->start_usec + later->usec - earlier->start_usec);
            pairs->items[pairs->n++] = (Pair){.later = later->setting,
                                              .earlier = earlier->setting,
                                              .log_ratio = later->log_speed - earlier->log_speed,
                                              .upset_chance = chance_of_upset(fit->noise, usec)};
        }
    }
}

static double residual(const Fit *fit, const Pair *pair) {
    return pair->log_ratio - (fit->effects[pair->later] - fit->effects[pair->earlier]);
}

/* The chance that a pair met an upset, now that it is this far from the fit. */
static double upset_given(const Pair *pair, double distance, double pair_variance) {
    return chance_of_wide(pair->upset_chance, distance, pair_variance,
                          pair_variance + square(UPSET_SD));
}

static double weigh(const Fit *fit, const Pair *pair, double jitter_variance) {
    double variance = 2 * jitter_variance;
    double upset = upset_given(pair, residual(fit, pair), variance);
    /* Each trial is in REACH times as many pairs as could be independent. */
    return ((1 - upset) / variance + upset / (variance + square(UPSET_SD))) / REACH;
}

/* One pass of weighted least squares, with weights from the residuals of the pass before. */
static int solve(Fit *fit, const Pairs *pairs, double jitter_variance) {
    size_t n = fit->n_rows;
    double *matrix = fit->covariance;
    double sums[FIT_MAX_SETTINGS] = {0};
    memset(matrix, 0, n * n * sizeof *matrix);
    for (size_t i = 0; i < n; i++)
        matrix[i * n + i] = PULL_TO_ZERO;
    FOR_EACH(pair, *pairs) {
        double weight = weigh(fit, pair, jitter_variance);
        size_t later = fit->rows[pair->later];
        size_t earlier = fit->rows[pair->earlier];
        matrix[later * n + later] += weight;
        matrix[earlier * n + earlier] += weight;
        matrix[later * n + earlier] -= weight;
        matrix[earlier * n + later] -= weight;
        sums[later] += weight * pair->log_ratio;
        sums[earlier] -= weight * pair->log_ratio;
    }
    int r = matrix_factor(matrix, n);
    if (r < 0)
        return r;
    factor_invert(matrix, n, matrix);
    for (size_t i = 0; i < FIT_MAX_SETTINGS; i++)
        if (fit->trials[i] > 0)
            fit->effects[i] = dot(matrix + fit->rows[i] * n, sums, n);
    return 0;
}

/* Counts each setting's trials, and starts its effect at their mean. */
static void start_effects(Fit *fit) {
    memset(fit->trials, 0, sizeof fit->trials);
    memset(fit->effects, 0, sizeof fit->effects);
    fit->n_rows = 0;
    FOR_EACH(observation, fit->observations) {
        size_t setting = observation->setting;
        if (fit->trials[setting] == 0)
            fit->rows[setting] = fit->n_rows++;
        fit->trials[setting]++;
        fit->effects[setting] +=
            (observation->log_speed - fit->effects[setting]) / fit->trials[setting];
    }
}

/* If all of a setting's trials met an upset, no residual need show it. The chance of that falls
 * quickly with each further trial. */
static void find_doubts(Fit *fit) {
    double usec[FIT_MAX_SETTINGS] = {0};
    FOR_EACH(observation, fit->observations)
        usec[observation->setting] += (double)observation->usec;
    for (size_t i = 0; i < FIT_MAX_SETTINGS; i++) {
        /* It takes a neighbour to judge a trial, so an upset has twice the trial's time to come. */
        double exposed_usec = 2 * usec[i] / MAX(fit->trials[i], 1U);
        double chance = fmin(chance_of_upset(fit->noise, exposed_usec), MOST_DOUBT_CHANCE);
        fit->doubts[i] = pow(chance, fit->trials[i]);
    }
}

/* One step of expectation-maximization. The next fit takes the next step. */
static void learn_noise(Fit *fit, const Pairs *pairs, Noise expected) {
    double squares = EXPECTED_JITTER_WEIGHT * expected.jitter_variance;
    double calm_pairs = EXPECTED_JITTER_WEIGHT;
    double upsets_seen = 1;
    double upsets_predicted = fit->noise.upsets_per_second / expected.upsets_per_second;
    FOR_EACH(pair, *pairs) {
        double distance = residual(fit, pair);
        if (pair->later != pair->earlier) {
            unsigned a = fit->trials[pair->later];
            unsigned b = fit->trials[pair->earlier];
            if (MIN(a, b) < TRIALS_TO_SHOW_NOISE)
                continue;
            /* The effects have taken up this share of the noise. */
            distance /= sqrt(1 - (1.0 / a + 1.0 / b) / 2);
        }
        double upset = upset_given(pair, distance, 2 * fit->noise.jitter_variance);
        squares += (1 - upset) * square(distance) / 2;
        calm_pairs += 1 - upset;
        upsets_seen += upset;
        upsets_predicted += pair->upset_chance;
    }
    fit->noise.jitter_variance = fmax(squares / calm_pairs, square(LEAST_JITTER_SD));
    fit->noise.upsets_per_second =
        clamp(fit->noise.upsets_per_second * upsets_seen / upsets_predicted,
              FEWEST_UPSETS_PER_SECOND, MOST_UPSETS_PER_SECOND);
}

double fit_level(const Fit *fit, const double effects[FIT_MAX_SETTINGS]) {
    double work = 0;
    double usec = 0;
    FOR_EACH(observation, fit->observations) {
        work +=
            (double)observation->usec * exp(observation->log_speed - effects[observation->setting]);
        usec += (double)observation->usec;
    }
    return usec > 0 ? work / usec : 0;
}

int fit_update(Fit *fit, Noise expected) {
    if (fit->observations.n > 0) {
        double seconds = (double)fit->observations.items[0].usec / SEC;
        expected.upsets_per_second =
            fmin(expected.upsets_per_second, MOST_EXPECTED_UPSETS / seconds);
    }
    if (fit->noise.jitter_variance == 0)
        fit->noise = expected;
    Pairs pairs;
    list_pairs(fit, &pairs);
    start_effects(fit);

    int r = 0;
    double variance = square(FIRST_JITTER_SD);
    while (r == 0 && variance > fit->noise.jitter_variance) {
        r = solve(fit, &pairs, variance);
        variance /= 4;
    }
    if (r == 0)
        r = solve(fit, &pairs, fit->noise.jitter_variance);
    if (r < 0)
        return r;
    find_doubts(fit);
    learn_noise(fit, &pairs, expected);
    return 0;
}

size_t fit_find_collapse(const Fit *fit) {
    size_t n = fit->observations.n;
    if (n == 0)
        return 0;
    const Observation *last = &fit->observations.items[n - 1];
    size_t first = n - 1;
    while (first > 0 &&
           fit->observations.items[first - 1].log_speed < last->log_speed + log(THROTTLED_SPREAD))
        first--;
    if (last->start_usec + last->usec - fit->observations.items[first].start_usec <
        LEAST_COLLAPSE_USEC)
        return n;

    double peaks[FIT_MAX_SETTINGS] = {0};
    unsigned falls = 0;
    for (size_t i = 0; i < n; i++) {
        double speed = exp(fit->observations.items[i].log_speed);
        double *peak = &peaks[fit->observations.items[i].setting];
        if (i < first)
            *peak = fmax(*peak, speed);
        else if (speed < COLLAPSE_RATIO * *peak)
            falls++;
    }
    return falls >= FALLS_TO_BE_SURE ? first : n;
}

double noise_variance(Noise noise, double usec) {
    return 2 * noise.jitter_variance + square(chance_of_upset(noise, 2 * usec) * UPSET_SD);
}

double fit_peak_speed(const Fit *fit, size_t setting) {
    double peak = 0;
    FOR_EACH(observation, fit->observations)
        if (observation->setting == setting)
            peak = fmax(peak, exp(observation->log_speed));
    return peak;
}
