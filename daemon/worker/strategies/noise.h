/* A source of noise that is mostly mild and now and then wild: a trial's jitter and its stalls, or
 * the drift of the device's pace and its jumps. It learns how mild, and how often wild. */
#pragma once

typedef struct Noise {
    double mild, wild; /* Variances. `mild` is for each unit of exposure. */
    double hazard;     /* Wild events for each unit of exposure. */
    double first_mild, first_hazard;

    /* The evidence since the last noise_learn(). */
    double mild_squares, mild_degrees, wild_events, exposure;
} Noise;

Noise noise_make(double mild_sd, double wild_sd, double hazard);

/* The variance of a disturbance of which nothing is known yet. */
double noise_expect(const Noise *noise, double exposure);

/* Weighs one disturbance, and returns the variance to give it in the next fit. With u its pattern
 * over the trials, y their values and P the inverse of their covariance, `score` is u'Py and
 * `precision` u'Pu. */
double noise_weigh(Noise *noise, double variance, double score, double precision, double exposure);

void noise_learn(Noise *noise);
