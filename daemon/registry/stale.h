/* Whether a stored recommendation still holds. */
#pragma once

#include "proto/results.h"

/* A fact that is empty or zero is unknown, and makes nothing stale. */
typedef struct Present {
    const Device *device;
    const char *kernel;
    uint64_t aio_max_nr, time, max_age_usec;
} Present;

/* Sets the status and the reasons. */
int stale_check(Recommendation *recommendation, const Present *present);
