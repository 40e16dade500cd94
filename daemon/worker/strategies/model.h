/* A belief about every candidate's speed, from noisy trials of a few.
 *
 *     log speed = the setting's own + the device's pace at that moment + the trial's jitter
 *
 * The first is a Gaussian process over the settings, the second a random walk in time. */
#pragma once

#include "daemon/worker/strategies/space.h"
#include "stats/estimate.h"

/* A fit takes time as the cube of the trials. */
enum { MODEL_MAX_TRIALS = 448, MODEL_MAX_TRIED = 128 };

typedef struct Observation {
    size_t candidate;
    Direction direction;
    uint64_t start_usec, duration_usec;
    double speed; /* Bytes a microsecond. */
} Observation;

typedef struct Model Model;

Model *model_new(const Space *space, uint64_t transfer_bytes, double client_speed);
void model_free(Model *model);
DEFINE_CLEANUP(Model *, model_free)

/* Learns from these observations, which are in time order. Those that it has seen before, at the
 * same index, start from what it concluded of them then. Each direction's end at `until_usec`. */
int model_fit(Model *model, const Observation *observations, size_t n,
              const uint64_t until_usec[DIRECTION_END]);

/* The log of the harmonic mean of the candidate's speeds, but for a constant. */
double model_score(const Model *model, size_t candidate);

/* The score of `a` less that of `b`. Far dearer than model_score(). */
Estimate model_compare(const Model *model, size_t a, size_t b);

/* At the device's average pace, in bytes a microsecond. 0 in a direction without trials. */
double model_speed(const Model *model, size_t candidate, Direction direction);

unsigned model_trials(const Model *model, size_t candidate, Direction direction);

/* How alike two candidates were expected to be, from 0 to 1. */
double model_likeness(const Model *model, size_t a, size_t b);
