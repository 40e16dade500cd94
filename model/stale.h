/* Whether a stored recommendation still holds. */
#pragma once

#include "model/result.h"

/* A fact that is empty or zero is unknown, and makes nothing stale. */
typedef struct Present {
    const Device *device;
    const char *kernel;
    const char *fault; /* Why the drive counts as failing, or NULL. */
    uint64_t aio_max_nr, time, max_age_usec;

    /* What is installed in place of the program that gave the result. */
    uint32_t program_major;
    bool program_gone;
    const Program *program; /* Zeros if its data is gone. */
} Present;

#define FAILING_REASON "the drive is failing: "

/* Sets the status and the reasons. */
int stale_check(Result *result, const Present *present);

/* The part of that which needs no facts of the drive. A limit of 0 is none. */
int stale_check_age(Result *result, uint64_t time, uint64_t max_age_usec);

/* Adds a reason if the fact has changed, and is known for both times. */
int stale_note_change(StringList *reasons, const char *what, const char *then, const char *now);
