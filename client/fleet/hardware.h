/* Finds the hosts whose hardware is not what the others have, and those whose drive has failed. */
#pragma once

#include "client/fleet/report.h"

/* What one host's mount lay on when it was last measured or imported to. */
typedef struct Drive {
    char host[sizeof((Export *)0)->host], mount[NAME_SIZE];
    const char *file; /* Borrowed. */
    uint64_t seen_at;
    Device device;
    char failure[sizeof((Check *)0)->failure];
    size_t kind;    /* The index of the first drive of its kind. */
    size_t n_alike; /* Drives of its kind in the fleet, itself included. */
} Drive;

typedef LIST(Drive) Drives;

static inline void drives_done(Drives *drives) {
    free(drives->items);
}

/* Keeps one for each host and mount: the latest. */
void drives_add(Drives *drives, const Export *export, const char *file);

void drives_judge(Drives *drives, FleetReport *report);
