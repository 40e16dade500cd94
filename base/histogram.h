/* Latencies, to within 2%, in constant space. All zeros is the empty one. */
#pragma once

#include "base/basics.h"

/* Each doubling of the latency has this many buckets. The octaves cover all 32-bit tick counts. */
enum { HISTOGRAM_STEPS = 32, HISTOGRAM_OCTAVES = 28 };

enum { TICKS_PER_USEC = 10 };

/* The count wraps round every seven minutes, so only differences mean anything. */
static inline uint32_t now_ticks(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    uint64_t nsec_per_tick = 1000 / TICKS_PER_USEC;
    return (uint32_t)((uint64_t)t.tv_sec * SEC * TICKS_PER_USEC +
                      (uint64_t)t.tv_nsec / nsec_per_tick);
}

typedef struct Histogram {
    uint32_t counts[HISTOGRAM_OCTAVES * HISTOGRAM_STEPS];
    double n, sum_usec, squares;
} Histogram;

void histogram_add(Histogram *histogram, uint32_t ticks);
void histogram_merge(Histogram *into, const Histogram *from);

/* In microseconds. 0 if it is empty. */
double histogram_quantile(const Histogram *histogram, double share);
double histogram_mean(const Histogram *histogram);
double histogram_deviation(const Histogram *histogram);
