/* What a sweep for PostgreSQL finds beside its setting. org.aiotune.tuner.varlink documents each
 * field. */
#pragma once

#include "consumers/postgres/knobs.h"
#include "model/figures.h"

typedef enum Scan { SCAN_SEQUENTIAL = 1, SCAN_BITMAP, SCAN_VACUUM, SCAN_END } Scan;
#define FOR_EACH_SCAN(scan) for (Scan scan = SCAN_SEQUENTIAL; (scan) < SCAN_END; (scan)++)
extern const char *const scan_names[];

enum { POSTGRES_BINDIR_SIZE = 512 };

typedef struct PostgresServer {
    char bindir[POSTGRES_BINDIR_SIZE];
    bool named;
    uint32_t major;
    char version[24];
} PostgresServer;

typedef struct ScanResult {
    char name[16];
    Rate rate;
    Ratio gain;
} ScanResult;

typedef struct CommitResult {
    char method[16];
    double usec;
    Ratio gain;
} CommitResult;

typedef struct PostgresResult {
    PostgresServer server;
    bool readahead_known;
    uint64_t readahead_bytes, table_bytes;
    LIST(ScanResult) scans;
    LIST(CommitResult) commits;
} PostgresResult;

DECLARE_SCHEMA(PostgresServer)
DECLARE_SCHEMA(PostgresResult)

/* The folder that a look-up for this server's successor names, or NULL for the usual places. */
static inline const char *postgres_named_bindir(const PostgresServer *server) {
    return server->named ? server->bindir : NULL;
}

/* Whether a sweep could have given this result, with this setting. */
bool postgres_result_is_sane(const PostgresResult *result, Setting setting);
