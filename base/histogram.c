#include "base/histogram.h"

#include "base/numbers.h"

enum { STEP_BITS = 5 };
_Static_assert(1 << STEP_BITS == HISTOGRAM_STEPS, "the steps of an octave");

/* A bucket holds the values that share their leading STEP_BITS + 1 bits. This is how many bits
 * follow those, so each bucket is 2^shift ticks wide. */
static unsigned shift_of(uint32_t ticks) {
    if (ticks < 2 * HISTOGRAM_STEPS)
        return 0;
    int highest_bit = 31 - __builtin_clz(ticks);
    return (unsigned)(highest_bit - STEP_BITS);
}

static double middle_usec(int bucket) {
    int shift = MAX(bucket / HISTOGRAM_STEPS - 1, 0);
    int leading_bits = bucket - shift * HISTOGRAM_STEPS;
    return ldexp(leading_bits + 0.5, shift) / TICKS_PER_USEC;
}

void histogram_add(Histogram *histogram, uint32_t ticks) {
    unsigned shift = shift_of(ticks);
    double usec = (double)ticks / TICKS_PER_USEC;
    histogram->counts[shift * HISTOGRAM_STEPS + (ticks >> shift)]++;
    histogram->n++;
    histogram->sum_usec += usec;
    histogram->squares += square(usec);
}

void histogram_merge(Histogram *into, const Histogram *from) {
    for (size_t i = 0; i < LENGTH(into->counts); i++)
        into->counts[i] += from->counts[i];
    into->n += from->n;
    into->sum_usec += from->sum_usec;
    into->squares += from->squares;
}

double histogram_quantile(const Histogram *histogram, double share) {
    if (histogram->n == 0)
        return 0;
    double below = 0;
    for (int i = 0; i < (int)LENGTH(histogram->counts); i++) {
        below += histogram->counts[i];
        if (below >= share * histogram->n)
            return middle_usec(i);
    }
    return 0;
}

double histogram_mean(const Histogram *histogram) {
    return histogram->sum_usec / fmax(histogram->n, 1);
}

double histogram_deviation(const Histogram *histogram) {
    double mean_square = histogram->squares / fmax(histogram->n, 1);
    double variance = mean_square - square(histogram_mean(histogram));
    /* Rounding can take it just below 0. */
    return sqrt(fmax(variance, 0));
}
