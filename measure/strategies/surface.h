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
} Point;

typedef struct Surface {
    Prior prior;
    LIST(Point) points;                          /* Setting by setting. */
    double means[MAX_STREAMS][FIT_MAX_SETTINGS]; /* But for a constant in each stream. */
    double covariance[MAX_POINTS * MAX_POINTS];
} Surface;

/* Returns the setting's number, which is also that in the fits. There must be room for it. */
size_t surface_add(Surface *surface, Setting setting);

/* `fits` has one for each stream. */
int surface_update(Surface *surface, const Fit *fits);

static inline size_t surface_index(const Surface *surface, size_t setting, size_t stream) {
    return setting * surface->prior.workload->n_streams + stream;
}

/* Of two points, by their indexes. */
static inline double surface_covariance(const Surface *surface, size_t a, size_t b) {
    return surface->covariance[a * surface->points.n + b];
}
