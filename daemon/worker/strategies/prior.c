#include "daemon/worker/strategies/prior.h"

#include "daemon/worker/strategies/space.h"
#include "stats/estimate.h"

Features prior_features(Aio setting, uint64_t transfer_bytes, double speed) {
    Aio s = aio_in_effect(setting, transfer_bytes);
    double block = log2(s.block_size), threads = log2(s.threads);
    double requests = threads + log2(s.queue_depth), window = block + requests;
    /* The flags mean nothing at depth 1, and little at depth 2. */
    double batching = 1 - 1.0 / s.queue_depth;
    double single = s.single_submit * batching, waits = !s.overlap_events * batching;

    /* Little's law: the window is the speed times the latency that it can hide. */
    double hidden_msec = window - log2(speed * MSEC);

    return (Features){
        .at = {block / 7, window / 4, requests / 8, threads / 5, single / 8, waits / 2.5},
        /* Too little in flight is costly and too much useless. Small requests and waiting for whole
         * batches rarely help. */
        .expected = -0.25 * fmax(-hidden_msec, 0) - 0.03 * fmax(hidden_msec - 4, 0) -
                    0.08 * fmax(17 - block, 0) - 0.1 * waits,
    };
}

double prior_correlation(const Features *a, const Features *b) {
    double squares = 0;
    for (size_t i = 0; i < N_FEATURES; i++)
        squares += square(a->at[i] - b->at[i]);
    /* Matern 3/2: rough enough for the corner where one limit takes over from another. */
    double distance = sqrt(3 * squares);
    return (1 + distance) * exp(-distance);
}
