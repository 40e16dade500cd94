/* What is expected of a workload's settings before any trial, as a Gaussian process.
 *
 * A setting's log speed is the lesser of two bounds. One is the device's ceiling, which most good
 * settings share to within a few percent. The other follows from Little's law, and rises in step
 * with the bytes in flight. A bound is a sum of terms, and a term is nearly the same for settings
 * that are alike in some way, such as in their threads. */
#pragma once

#include "measure/runner/workload.h"
#include "measure/strategies/fit.h"

typedef enum Bound { BOUND_CEILING, BOUND_WINDOW, BOUND_END } Bound;

/* One part of a term is the same in all streams, and each stream has one of its own. */
typedef enum Part { PART_SHARED, PART_OWN, PART_END } Part;

typedef double SettingMatrix[FIT_MAX_SETTINGS][FIT_MAX_SETTINGS];

/* What two settings must have in common for a term to be alike. */
typedef enum Trait {
    TRAIT_NONE,
    TRAIT_KNOB,
    TRAIT_KIND,   /* Every knob that is not a count. */
    TRAIT_WINDOW, /* And, in part, their kind. */
    TRAIT_KNOBS,
    TRAIT_OTHER_KNOBS, /* All but one. */
    TRAIT_IDENTITY
} Trait;

typedef struct Term {
    Bound bound;
    Trait trait;
    size_t knob; /* For TRAIT_KNOB and TRAIT_OTHER_KNOBS. */
    double usual_variances[PART_END];
    double variances[PART_END]; /* On this device, as far as is known. */
    SettingMatrix likeness;     /* The correlation of each pair of settings. */
} Term;

typedef struct Prior {
    const OpenWorkload *workload;
    LIST(Term) terms;

    size_t n_settings;
    Setting settings[FIT_MAX_SETTINGS];
    double means[FIT_MAX_SETTINGS][BOUND_END];
    SettingMatrix covariances[BOUND_END][PART_END]; /* As of prior_sum_terms(). */
} Prior;

/* `prior` must be zeroed. */
void prior_init(Prior *prior, const OpenWorkload *workload, const KnobSet *knobs);

/* Returns the setting's number. There must be room for it. */
size_t prior_add(Prior *prior, Setting setting);

void prior_sum_terms(Prior *prior);

/* For a size or a count, in doublings. For a flag or a choice, in places. */
double knob_distance(const Knob *knob, uint32_t from, uint32_t to);
