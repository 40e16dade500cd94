/* One trial of PostgreSQL. Each has a server of its own, so its buffers are empty and even the
 * settings that need a restart are in force. */
#pragma once

#include "consumers/postgres/worker/tables.h"

/* The two cold scans run together or not at all. */
typedef struct ScanSet {
    bool has[SCAN_END];
} ScanSet;

#define ALL_SCANS ((ScanSet){{false, true, true, true, true, true}})
#define COLD_SCANS ((ScanSet){{[SCAN_SEQUENTIAL] = true, [SCAN_BITMAP] = true}})

typedef struct PgTrial {
    Database *database;
    ScanSet scans;
    /* If the cold scans' mean speed is below this, the others are left out. */
    double least_speed;

    /* What it found, in bytes a microsecond of all clients together. 0 for a scan left out. */
    double speeds[SCAN_END];
} PgTrial;

/* For Work.run, with a PgTrial as its state. The sample has the geometric mean of the two
 * cold scans' speeds. A trial takes a share of the job's time, whatever the request's bytes. */
int postgres_trial_run(void *state, const TrialRequest *request, Sample *ret, Error *error);

/* How long a trial's cold sequential scan runs. */
double postgres_scan_usec(const Runner *runner);
