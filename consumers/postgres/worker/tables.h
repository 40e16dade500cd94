/* The tables that PostgreSQL is measured on, and a trial on them. */
#pragma once

#include "consumers/postgres/knobs.h"
#include "consumers/postgres/worker/server.h"
#include "measure/runner/runner.h"

/* A bitmap scan fetches one row in this many, or 0.6%. That is about one page in ten: too far apart
 * for the kernel's readahead, and few enough that a planner would choose such a scan. */
enum { ROWS_PER_PICKED_ROW = 167 };

typedef struct PgTable {
    char path[64]; /* Of its file, in the data directory. */
    uint64_t rows, bytes;
} PgTable;

/* Each client has one table of each kind, such as `scanned_0`. */
typedef enum TableKind {
    TABLE_SCANNED, /* Its first half is for the sequential scan, and its second for the bitmap. */
    TABLE_CACHED,  /* It stays in the page cache. */
    TABLE_VACUUMED,
    TABLE_KINDS
} TableKind;

typedef struct Database {
    Runner *runner;
    Cluster cluster;
    PgSettings present; /* The user's. */
    PgSettings fitted;  /* The same, as far as the throwaway server can have them. */
    Setting baseline;   /* The knobs of both. */
    pid_t live_pid;     /* Of the user's server, if the job gives way to that. */
    size_t n_clients;
    uint64_t page_bytes;
    PgTable tables[TABLE_KINDS][MAX_RANKS];
} Database;

/* Runs initdb in the cluster's folder. */
int database_init(Database *database, Error *error);

/* The tables of a kind grow until they have these bytes together, or have taken that long. */
typedef struct TableOrder {
    uint64_t bytes, usec;
} TableOrder;

/* Makes the tables of each kind that has bytes. */
int database_load(Database *database, const TableOrder orders[TABLE_KINDS], Error *error);

uint64_t database_bytes(const Database *database, TableKind kind);

/* Drops those tables, and nothing else, from the page cache. */
int database_evict(const Database *database, TableKind kind, Error *error);
