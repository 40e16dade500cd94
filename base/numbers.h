/* Small helpers for real numbers. */
#pragma once

#include <math.h>

#include "base/basics.h"

static inline double square(double x) {
    return x * x;
}

static inline double clamp(double x, double low, double high) {
    return fmin(fmax(x, low), high);
}

static inline int compare_doubles(const void *a, const void *b) {
    return COMPARE(*(const double *)a, *(const double *)b);
}

/* Sorts the values, of which there is at least one. */
static inline double median(double *values, size_t n) {
    qsort(values, n, sizeof *values, compare_doubles);
    return (values[(n - 1) / 2] + values[n / 2]) / 2;
}
