#include "daemon/worker/strategies/noise.h"

#include "stats/estimate.h"

/* The first guesses count as this many observations. */
#define MILD_GUESS_WEIGHT 1.0
#define HAZARD_GUESS_WEIGHT 1.0

Noise noise_make(double mild_sd, double wild_sd, double hazard) {
    return (Noise){.mild = square(mild_sd),
                   .wild = square(wild_sd),
                   .hazard = hazard,
                   .first_mild = square(mild_sd),
                   .first_hazard = hazard};
}

static double chance_of_wild(const Noise *noise, double exposure) {
    return clamp(1 - exp(-noise->hazard * exposure), 1e-4, 0.9);
}

double noise_expect(const Noise *noise, double exposure) {
    return noise->mild * exposure + chance_of_wild(noise, exposure) * noise->wild;
}

double noise_weigh(Noise *noise, double variance, double score, double precision, double exposure) {
    /* What everything else says of this disturbance: its size, and how far that can be trusted. */
    double size = score / precision, doubt = fmax(1 / precision - variance, 1e-8);
    double mild = noise->mild * exposure, wild = mild + noise->wild;

    double prior = chance_of_wild(noise, exposure);
    double odds_of_mild = (1 - prior) / prior * sqrt((wild + doubt) / (mild + doubt)) *
                          exp(square(size) / 2 * (1 / (wild + doubt) - 1 / (mild + doubt)));
    double is_wild = 1 / (1 + odds_of_mild);

    double mild_share = mild / (mild + doubt), wild_share = wild / (wild + doubt);
    noise->mild_squares += (1 - is_wild) * square(mild_share * size) / exposure;
    noise->mild_degrees += (1 - is_wild) * mild_share;
    noise->wild_events += is_wild;
    noise->exposure += exposure;

    /* The one variance that explains away as much as the mixture does. Going only half-way there
     * keeps two rival explanations of the same jump from taking turns. */
    double share = (1 - is_wild) * mild_share + is_wild * wild_share;
    return sqrt(variance * doubt * share / (1 - share));
}

void noise_learn(Noise *noise) {
    noise->mild = (noise->mild_squares + MILD_GUESS_WEIGHT * noise->first_mild) /
                  (noise->mild_degrees + MILD_GUESS_WEIGHT);
    noise->hazard = (noise->wild_events + HAZARD_GUESS_WEIGHT) /
                    (noise->exposure + HAZARD_GUESS_WEIGHT / noise->first_hazard);
    noise->mild_squares = noise->mild_degrees = noise->wild_events = noise->exposure = 0;
}
