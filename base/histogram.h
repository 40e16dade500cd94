/* Latencies, to within 2%, in constant space. All zeros is the empty one. */
#pragma once

#include "base/basics.h"

enum { HISTOGRAM_STEPS = 32, HISTOGRAM_OCTAVES = 28 };

/* A tick is a tenth of a microsecond. The count wraps round, so only differences mean anything. */
static inline uint32_t now_ticks(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (uint32_t)((uint64_t)t.tv_sec * 10 * SEC + (uint64_t)t.tv_nsec / 100);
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
