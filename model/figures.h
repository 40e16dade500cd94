/* Measured figures with their intervals. org.aiotune.tuner.varlink documents each field. */
#pragma once

#include "proto/schema.h"

typedef struct Rate {
    uint64_t bytes_per_second, low, high;
    uint64_t slowest_rank;
    uint64_t after_bytes; /* For writes: how much the job had written before it measured them. */
    double peak, peak_margin;
    uint64_t watched_usec;
} Rate;

typedef struct Ratio {
    double ratio, low, high;
} Ratio;

DECLARE_SCHEMA(Rate)
DECLARE_SCHEMA(Ratio)

/* Whether it is there if it was measured, absent if not, and inside its interval. */
bool rate_is_sane(Rate rate, bool measured);

/* Whether it is absent, or inside its interval and not absurd. */
bool gain_is_sane(Ratio gain);
