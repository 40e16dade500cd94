#include "base/histogram.h"

#include "base/numbers.h"

enum { STEP_BITS = 5 };

void histogram_add(Histogram *histogram, uint32_t ticks) {
    unsigned shift =
        ticks < 2 * HISTOGRAM_STEPS ? 0 : (unsigned)(31 - STEP_BITS - __builtin_clz(ticks));
    histogram->counts[shift * HISTOGRAM_STEPS + (ticks >> shift)]++;
    histogram->n++;
    histogram->sum_usec += ticks / 10.0;
    histogram->squares += square(ticks / 10.0);
}

void histogram_merge(Histogram *into, const Histogram *from) {
    for (size_t i = 0; i < LENGTH(into->counts); i++)
        into->counts[i] += from->counts[i];
    into->n += from->n;
    into->sum_usec += from->sum_usec;
    into->squares += from->squares;
}

double histogram_quantile(const Histogram *histogram, double share) {
    double below = 0;
    for (int i = 0; histogram->n > 0 && i < (int)LENGTH(histogram->counts); i++) {
        int shift = MAX(i / HISTOGRAM_STEPS - 1, 0);
        if ((below += histogram->counts[i]) >= share * histogram->n)
            return ldexp(i - shift * HISTOGRAM_STEPS + 0.5, shift) / 10;
    }
    return 0;
}

double histogram_mean(const Histogram *histogram) {
    return histogram->sum_usec / fmax(histogram->n, 1);
}

double histogram_deviation(const Histogram *histogram) {
    return sqrt(
        fmax(histogram->squares / fmax(histogram->n, 1) - square(histogram_mean(histogram)), 0));
}
