#include "stats/estimate.h"

#include "base/memory.h"

/* lasting_margin() cuts a series into this many stretches. */
enum { STRETCHES = 4 };

/* trimmed_mean() drops one value at each end for every this many. */
enum { VALUES_PER_TRIMMED = 5 };

double normal_density(double z) {
    return exp(-z * z / 2) / sqrt(2 * M_PI);
}

double normal_below(double z) {
    return erfc(-z / M_SQRT2) / 2;
}

double chance_of_wide(double before, double value, double narrow_variance, double wide_variance) {
    double exponent = square(value) / 2 * (1 / wide_variance - 1 / narrow_variance);
    double odds_of_narrow =
        (1 - before) / before * sqrt(wide_variance / narrow_variance) * exp(exponent);
    return 1 / (1 + odds_of_narrow);
}

double student_95(double degrees) {
    static const double table[] = {12.706, 4.303, 3.182, 2.776};
    if (degrees < 5)
        return table[(size_t)fmax(degrees, 1) - 1];
    /* The Cornish-Fisher expansion: within 0.1% from here on. */
    return 1.95996 + (2.37227 + (2.82250 + 2.55585 / degrees) / degrees) / degrees;
}

Ratio estimate_ratio(Estimate estimate, double sds) {
    double margin = sds * estimate.sd;
    return (Ratio){exp(estimate.mean), exp(estimate.mean - margin), exp(estimate.mean + margin)};
}

Estimate plain_mean(const double *values, size_t n) {
    double mean = 0, squares = 0;
    for (size_t i = 0; i < n; i++)
        mean += values[i] / (double)n;
    for (size_t i = 0; i < n; i++)
        squares += square(values[i] - mean);
    return (Estimate){mean, sqrt(squares / (double)(n * (n - 1))), (double)n - 1};
}

double lasting_margin(const double *values, size_t n) {
    double margin = estimate_margin(plain_mean(values, n));
    size_t count = MIN(n / 2, (size_t)STRETCHES);
    if (count < 2)
        return margin;
    double means[STRETCHES];
    for (size_t i = 0; i < count; i++) {
        size_t first = i * n / count;
        means[i] = plain_mean(values + first, (i + 1) * n / count - first).mean;
    }
    double sd = plain_mean(means, count).sd;
    return fmax(margin, student_95(STRETCHES - 1) * sd);
}

Estimate trimmed_mean(double *values, size_t n) {
    if (n < VALUES_PER_TRIMMED) {
        /* Trimming so few leaves no scatter. That around the median still shows a stall. */
        Estimate all = plain_mean(values, n);
        double middle = median(values, n);
        return (Estimate){middle, hypot(all.sd, (middle - all.mean) / sqrt(all.degrees)),
                          all.degrees};
    }
    qsort(values, n, sizeof *values, compare_doubles);
    size_t cut = n / VALUES_PER_TRIMMED;
    double kept = (double)(n - 2 * cut), low = values[cut], high = values[n - 1 - cut];

    double sum = 0, winsorized = 0, squares = 0;
    for (size_t i = cut; i < n - cut; i++)
        sum += values[i];
    for (size_t i = 0; i < n; i++)
        winsorized += clamp(values[i], low, high) / (double)n;
    for (size_t i = 0; i < n; i++)
        squares += square(clamp(values[i], low, high) - winsorized);

    return (Estimate){sum / kept, sqrt(squares / (kept * (kept - 1))), kept - 1};
}

double dot(const double *a, const double *b, size_t n) {
    /* Separate sums let the compiler use vectors without reordering anything. */
    double sums[8] = {0}, sum = 0;
    size_t i = 0;
    for (; i + LENGTH(sums) <= n; i += LENGTH(sums))
        for (size_t lane = 0; lane < LENGTH(sums); lane++)
            sums[lane] += a[i + lane] * b[i + lane];
    for (; i < n; i++)
        sum += a[i] * b[i];
    for (size_t lane = 0; lane < LENGTH(sums); lane++)
        sum += sums[lane];
    return sum;
}

int matrix_factor(double *matrix, size_t n) {
    for (size_t i = 0; i < n; i++) {
        double *row = matrix + i * n;
        for (size_t j = 0; j < i; j++)
            row[j] = (row[j] - dot(row, matrix + j * n, j)) / matrix[j * n + j];
        double rest = row[i] - dot(row, row, i);
        if (!(rest > 0))
            return -EDOM;
        row[i] = sqrt(rest);
    }
    return 0;
}

void factor_whiten(const double *factor, size_t n, double *vector) {
    for (size_t i = 0; i < n; i++)
        vector[i] = (vector[i] - dot(factor + i * n, vector, i)) / factor[i * n + i];
}

void factor_finish(const double *factor, size_t n, double *vector) {
    for (size_t i = n; i-- > 0;) {
        vector[i] /= factor[i * n + i];
        for (size_t j = 0; j < i; j++)
            vector[j] -= factor[i * n + j] * vector[i];
    }
}

void factor_invert(const double *factor, size_t n, double *ret) {
    AUTO_FREE double *scratch = must(calloc(n * n + 1, sizeof *scratch));
    /* Row j of `scratch` becomes column j of L's inverse, so that every product runs along rows. */
    for (size_t j = 0; j < n; j++) {
        double *column = scratch + j * n;
        column[j] = 1 / factor[j * n + j];
        for (size_t i = j + 1; i < n; i++)
            column[i] = -dot(factor + i * n + j, column + j, i - j) / factor[i * n + i];
    }

    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j <= i; j++)
            ret[i * n + j] = ret[j * n + i] = dot(scratch + i * n + i, scratch + j * n + i, n - i);
}
