/* SplitMix64: seeded, so that a failing simulation can be run again. Not for secrets. */
#pragma once

#include "base/basics.h"

typedef struct Random {
    uint64_t state;
} Random;

static inline uint64_t random_next(Random *random) {
    random->state += 0x9E3779B97F4A7C15;
    uint64_t z = random->state;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
    z = (z ^ z >> 27) * 0x94D049BB133111EB;
    return z ^ z >> 31;
}

static inline uint64_t random_below(Random *random, uint64_t bound) {
    return (uint64_t)(((unsigned __int128)random_next(random) * bound) >> 64);
}

/* In (0, 1). */
static inline double random_unit(Random *random) {
    return ((double)(random_next(random) >> 12) + 0.5) / 0x1p52;
}

static inline void random_shuffle(Random *random, size_t *items, size_t n) {
    for (; n > 1; n--) {
        size_t other = random_below(random, n);
        size_t last = items[n - 1];
        items[n - 1] = items[other];
        items[other] = last;
    }
}
