#include "consumers/postgres/result.h"

const char *const scan_names[] = {"", "sequential", "bitmap", "vacuum", NULL};

/* clang-format off */
DEFINE_SCHEMA(PostgresServer,
    FIELD(PostgresServer, bindir, AS_TEXT),
    FIELD(PostgresServer, named, AS_BOOL),
    FIELD(PostgresServer, major, AS_INT, .min = 1),
    FIELD(PostgresServer, version, AS_TEXT));

static DEFINE_SCHEMA(ScanResult,
    FIELD(ScanResult, name, AS_TEXT),
    FIELD(ScanResult, rate, OF(Rate)),
    FIELD(ScanResult, gain, OF(Ratio)));

static DEFINE_SCHEMA(CommitResult,
    FIELD(CommitResult, method, AS_TEXT),
    FIELD(CommitResult, usec, AS_REAL),
    FIELD(CommitResult, gain, OF(Ratio)));

DEFINE_SCHEMA(PostgresResult,
    FIELD(PostgresResult, server, OF(PostgresServer)),
    FIELD(PostgresResult, readahead_known, AS_BOOL),
    FIELD(PostgresResult, readahead_bytes, AS_INT),
    FIELD(PostgresResult, table_bytes, AS_INT),
    LIST_FIELD(PostgresResult, scans, 16, OF(ScanResult)),
    LIST_FIELD(PostgresResult, commits, 16, OF(CommitResult)));
/* clang-format on */

bool postgres_result_is_sane(const PostgresResult *result, Setting setting) {
    FOR_EACH(scan, result->scans)
        if (!rate_is_sane(scan->rate, true) || !gain_is_sane(scan->gain))
            return false;
    FOR_EACH(commit, result->commits)
        if (commit->usec <= 0 || !gain_is_sane(commit->gain))
            return false;
    return result->server.bindir[0] == '/' && result->scans.n > 0 &&
           setting.knobs == postgres_knobs(result->server.major);
}
