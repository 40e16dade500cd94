/* The tables that PostgreSQL is measured on. */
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

    /* `scanned`, whose two halves are for the two kinds of query. Each client has a part of each.
     */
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
