/* The speed of every setting in every stream, tried or not: the prior, given the fits.
 *
 * A setting's few noisy trials thus count together with those of the settings that are like it. The
 * lesser of two normal bounds is not normal, so each pass replaces it by the weighted sum of them
 * that is nearest, as far as the pass before knew. */
#pragma once

#include "measure/strategies/prior.h"

enum { MAX_POINTS = FIT_MAX_SETTINGS * MAX_STREAMS };

/* One setting in one stream. Its log speed is `offset`, the weighted bounds, and a rest. */
typedef struct Point {
    size_t setting, stream;
    double weights[BOUND_END];
    double offset;
    double rest_variance;
    double surprise; /* The chance that its trials are far from what the others predict. */
    bool measured;

    double mean; /* But for a constant in each stream. */
} Point;

typedef struct Surface {
    Prior prior;
    size_t n_streams, n_points;
    Point points[MAX_POINTS];
    double covariance[MAX_POINTS * MAX_POINTS];
} Surface;

/* `surface` must be zeroed. */
void surface_init(Surface *surface, const OpenWorkload *workload, const KnobSet *knobs);

/* Returns the setting's number, which is also that in the fits. There must be room for it. */
size_t surface_add(Surface *surface, Setting setting);

/* `fits` has one for each stream. */
int surface_update(Surface *surface, const Fit *fits);

static inline size_t surface_index(const Surface *surface, size_t setting, size_t stream) {
    return setting * surface->n_streams + stream;
}

static inline double surface_mean(const Surface *surface, size_t setting, size_t stream) {
    return surface->points[surface_index(surface, setting, stream)].mean;
}

/* Of two points, by their indexes. */
static inline double surface_covariance(const Surface *surface, size_t a, size_t b) {
    return surface->covariance[a * surface->n_points + b];
}
