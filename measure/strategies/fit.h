/* The speeds of the tried settings in one stream, from trials on a device whose own speed moves.
 *
 * Two trials that ran close together met the same conditions, so their ratio is that of their
 * settings. The fit is the least-squares solution to all such ratios, in logs. Now and then a stall
 * or another tenant spoils a ratio. Those that disagree with the rest get next to no weight. */
#pragma once

#include "stats/estimate.h"

/* A fit takes time as the cube of the settings, and in proportion to the trials. */
enum { FIT_MAX_SETTINGS = 96, FIT_MAX_TRIALS = 1024 };

typedef struct Observation {
    size_t setting; /* A number below FIT_MAX_SETTINGS. */
    uint64_t start_usec, usec;
    double log_speed;
} Observation;

typedef struct Noise {
    double jitter_variance; /* Of the log of one trial's speed. */
    double upsets_per_second;
} Noise;

typedef struct Fit {
    LIST(Observation) observations; /* In the order in which they ran. */

    /* What fit_update() found. */
    Noise noise;
    size_t n_rows;
    unsigned trials[FIT_MAX_SETTINGS];
    double effects[FIT_MAX_SETTINGS]; /* Each setting's log speed, but for a common constant. */
    double doubts[FIT_MAX_SETTINGS];  /* The chance that upsets spoiled all of its trials unseen. */
    size_t rows[FIT_MAX_SETTINGS];    /* Its place in the covariance, if it has had a trial. */
    double covariance[FIT_MAX_SETTINGS * FIT_MAX_SETTINGS];
} Fit;

/* What to expect of a device of which nothing is known. */
extern const Noise usual_noise;

/* Fits the observations. The noise is taken to be `expected` until they show otherwise. */
int fit_update(Fit *fit, Noise expected);

/* Of the effects of two settings that have had a trial. */
static inline double fit_covariance(const Fit *fit, size_t a, size_t b) {
    return fit->covariance[fit->rows[a] * fit->n_rows + fit->rows[b]];
}

/* How many trials ran before the speed fell off a steep cliff. All of them, if it did not. */
size_t fit_find_collapse(const Fit *fit);

/* How far one trial of this length is expected to be off, against its neighbours. */
double noise_variance(Noise noise, double usec);

/* The speed for an effect of 0 over the time of all trials, if the settings had these effects. In
 * bytes a microsecond, and 0 with no trial. */
double fit_level(const Fit *fit, const double effects[FIT_MAX_SETTINGS]);

/* Of a setting's fastest trial. 0 if it has had none. */
double fit_peak_speed(const Fit *fit, size_t setting);
