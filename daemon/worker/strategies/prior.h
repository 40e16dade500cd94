/* What is believed of settings before any trial: neighbours perform alike. */
#pragma once

#include "profiles/aio.h"

enum { N_FEATURES = 6 };

/* A setting's place, in units over which the speed may change a good deal. */
typedef struct Features {
    double at[N_FEATURES];
    double expected; /* The log of its speed, against a typical setting's. */
} Features;

/* `speed` is roughly what one client gets, in bytes a microsecond. */
Features prior_features(Aio setting, uint64_t transfer_bytes, double speed);

/* From 0 to 1. */
double prior_correlation(const Features *a, const Features *b);
