/* Whether a stored recommendation still holds. */
#pragma once

#include "model/result.h"

/* A fact that is empty or zero is unknown, and makes nothing stale. */
typedef struct Present {
    const Device *device;
    const char *kernel;
    const char *fault; /* Why the drive counts as failing, or NULL. */
    uint64_t aio_max_nr, time, max_age_usec;

    /* For a result of PostgreSQL. */
    uint32_t postgres_major;
    bool postgres_gone, readahead_known;
    uint64_t readahead_bytes;
} Present;

/* Sets the status and the reasons. */
int stale_check(Result *result, const Present *present);

/* The part of that which needs no facts of the drive. A limit of 0 is none. */
int stale_check_age(Result *result, uint64_t time, uint64_t max_age_usec);
