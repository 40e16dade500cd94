/* The tables that PostgreSQL is measured on, and a trial on them. */
#pragma once

#include "consumers/postgres/worker/server.h"
#include "measure/runner/runner.h"

/* A bitmap scan fetches one row in this many, or 0.6%. That is about one page in ten: too far apart
 * for the kernel's readahead, and few enough that a planner would choose such a scan. */
enum { ROWS_PER_PICKED_ROW = 167 };

typedef struct PgTable {
    char path[64]; /* Of its file, in the data directory. */
    uint64_t rows, bytes;
} PgTable;

typedef struct Database {
    Runner *runner;
    Cluster cluster;
    Setting defaults;
    size_t n_clients;
    uint64_t page_bytes;

    /* `scanned`, whose halves are for the two kinds of query. Each client has a part of each. */
    PgTable scanned;
    /* `vacuumed_0` and so on, since only one vacuum can run on a table. */
    PgTable vacuumed[MAX_RANKS];
} Database;

/* Makes the cluster and the table `scanned`, which grows until it has these bytes or has
 * taken that long. Call cluster_done() on its cluster whether this fails or not. */
int database_init(Database *database, Runner *runner, uint64_t bytes, uint64_t load_usec,
                  Error *error);

/* Makes the tables to vacuum, of this size together. */
int database_add_vacuumed(Database *database, uint64_t bytes, Error *error);

/* Drops the table, and nothing else, from the page cache. */
int database_evict(const Database *database, const PgTable *table, Error *error);

typedef enum Exercise { EXERCISE_QUERIES, EXERCISE_VACUUM, EXERCISE_COMMITS } Exercise;

/* One trial. Each that reads has a server of its own, so its buffers are empty and even the
 * settings that need a restart are in force. One of commits needs a server that is running. */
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

/* How long a trial's sequential scan runs. */
double postgres_scan_usec(const Runner *runner);
