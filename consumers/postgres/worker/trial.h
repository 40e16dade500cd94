/* One trial of PostgreSQL. Each that reads has a server of its own, so its buffers are empty and
 * even the settings that need a restart are in force. */
#pragma once

#include "consumers/postgres/worker/tables.h"

typedef enum Exercise { EXERCISE_QUERIES, EXERCISE_VACUUM, EXERCISE_COMMITS } Exercise;

typedef struct PgTrial {
    Database *database;
    Exercise exercise;

    /* What it found. For a scan, in bytes a microsecond, of all clients together. */
    double speeds[SCAN_END];
    double commit_usec;
} PgTrial;

/* For Work.run, with a PgTrial as its state. The queries' sample has the geometric mean of the two
 * scans' speeds. A trial takes a share of the job's time, whatever bytes the request asks for. */
int postgres_trial_run(void *state, const TrialRequest *request, Sample *ret, Error *error);

/* Trials of commits go between these two. They share a server, since a durable one is slow to start
 * and to stop. */
int postgres_commits_begin(Database *database, Error *error);
int postgres_commits_end(Database *database, Error *error);

/* How long a trial's sequential scan runs. */
double postgres_scan_usec(const Runner *runner);
