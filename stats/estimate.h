/* The textbook statistics that the sweep needs. */
#pragma once

#include "base/numbers.h"
#include "model/result.h"

/* Mostly of the log of a speed or a ratio. */
typedef struct Estimate {
    double mean, sd;
    double degrees; /* Of freedom, where `sd` is the standard error of a few values. */
} Estimate;

double normal_density(double z);
double normal_below(double z);

/* A value comes from one of two normal distributions around 0, and from the wider with the chance
 * `before`. This is that chance once the value is known. */
double chance_of_wide(double before, double value, double narrow_variance, double wide_variance);

/* The half-width of a two-sided 95% interval of a normal variable, in standard deviations. */
#define NORMAL_95 1.96

/* The half-width of a two-sided 95% interval of Student's t, in standard errors. */
double student_95(double degrees);

/* The ratio itself, with `sds` standard deviations either side. */
Ratio estimate_ratio(Estimate estimate, double sds);

/* The half-width of its 95% interval. */
static inline double estimate_margin(Estimate estimate) {
    return student_95(estimate.degrees) * estimate.sd;
}

/* With its standard error. Needs two values. */
Estimate plain_mean(const double *values, size_t n);

/* The half-width of the 95% interval of the mean of values in time order. Noise outlasts one value,
 * so the scatter between a few long stretches counts if it is the larger. Needs two values. */
double lasting_margin(const double *values, size_t n);

/* The mean without the top and bottom fifth, so that one stall does not decide it, with Yuen's
 * standard error. Of fewer than five values, it is the median. Sorts `values`, and needs two. */
Estimate trimmed_mean(double *values, size_t n);

/* Cholesky's factor L of a symmetric, positive definite matrix L L'. It replaces the lower
 * triangle, which is all that is read. -EDOM if the matrix is not such. */
int matrix_factor(double *matrix, size_t n);

/* Multiplies a vector by the inverse of L. */
void factor_whiten(const double *factor, size_t n, double *vector);

/* Multiplies a vector by the inverse of L'. After factor_whiten(), that solves L L' x = vector. */
void factor_finish(const double *factor, size_t n, double *vector);

/* The inverse of L L'. `ret` may be `factor`. */
void factor_invert(const double *factor, size_t n, double *ret);

double dot(const double *a, const double *b, size_t n);
