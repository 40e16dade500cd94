/* The schema, as the steps that build it. A released step never changes: add one.
 * A `document` is the JSON of the Varlink type of the same name; the columns are what is searched.
 */
#include "base/files.h"
#include "daemon/store/sql.h"

const char *const migrations[] = {
    "PRAGMA application_id = 0x41494F54;"

    "CREATE TABLE devices ("
    "  id TEXT PRIMARY KEY, document TEXT NOT NULL) WITHOUT ROWID;"

    "CREATE TABLE registrations ("
    "  path TEXT PRIMARY KEY, mount_point TEXT NOT NULL, owner TEXT) WITHOUT ROWID;"

    "CREATE TABLE generation (number INTEGER NOT NULL, digest INTEGER NOT NULL);"
    "INSERT INTO generation VALUES (0, 0);"

    "CREATE TABLE holds ("
    "  name TEXT PRIMARY KEY, boot_id TEXT NOT NULL) WITHOUT ROWID;"

    "CREATE TABLE jobs ("
    "  id INTEGER PRIMARY KEY AUTOINCREMENT, state TEXT NOT NULL,"
    "  document TEXT NOT NULL, work_order TEXT NOT NULL);"
    "CREATE INDEX open_jobs ON jobs (id) WHERE state IN ('queued', 'running');"

    "CREATE TABLE trials ("
    "  id INTEGER PRIMARY KEY, job INTEGER NOT NULL REFERENCES jobs,"
    "  phase TEXT NOT NULL, direction TEXT NOT NULL,"
    "  block_size INTEGER NOT NULL, queue_depth INTEGER NOT NULL, threads INTEGER NOT NULL,"
    "  single_submit INTEGER NOT NULL, overlap_events INTEGER NOT NULL,"
    "  bytes INTEGER NOT NULL, start_usec INTEGER NOT NULL, duration_usec INTEGER NOT NULL,"
    "  warm_bytes INTEGER NOT NULL, warm_usec INTEGER NOT NULL, error TEXT);"
    "CREATE INDEX trials_by_job ON trials (job);"

    "CREATE TABLE runs ("
    "  id INTEGER PRIMARY KEY AUTOINCREMENT, job INTEGER REFERENCES jobs,"
    "  device TEXT NOT NULL REFERENCES devices,"
    "  kind TEXT NOT NULL, workload TEXT, accepted INTEGER NOT NULL,"
    "  host TEXT NOT NULL, cost TEXT NOT NULL, explanation TEXT NOT NULL);"
    "CREATE INDEX runs_by_device ON runs (device);"
    "CREATE INDEX runs_by_kind ON runs (device, kind);"
    "CREATE INDEX runs_by_workload ON runs (device, workload);"
    "CREATE INDEX accepted_runs ON runs (device, workload) WHERE accepted;"

    "CREATE TABLE studies (run INTEGER PRIMARY KEY REFERENCES runs, document TEXT NOT NULL);"

    "CREATE TABLE recommendations ("
    "  run INTEGER PRIMARY KEY REFERENCES runs, document TEXT NOT NULL);"

    /* The present recommendation for each device and workload. */
    "CREATE TABLE answers ("
    "  device TEXT NOT NULL REFERENCES devices,"
    "  engine TEXT NOT NULL, io_size INTEGER NOT NULL, ranks INTEGER NOT NULL,"
    "  read INTEGER NOT NULL, write INTEGER NOT NULL, mode TEXT NOT NULL,"
    "  run INTEGER NOT NULL REFERENCES recommendations,"
    "  PRIMARY KEY (device, engine, io_size, ranks, read, write, mode)) WITHOUT ROWID;"

    "CREATE TABLE unattended_writes ("
    "  job INTEGER PRIMARY KEY REFERENCES jobs, device TEXT NOT NULL,"
    "  at INTEGER NOT NULL, bytes INTEGER NOT NULL);",

    NULL,
};

uint32_t store_schema_version(void) {
    return LENGTH(migrations) - 1;
}

int store_migrate(Store *store, const char *const *steps, uint32_t version, Error *error) {
    if (!steps[version])
        return 0;
    /* All the steps or none, so that a failure leaves a database that the old release opens. */
    int r = sql_begin(store, error);
    for (; r >= 0 && steps[version]; version++)
        if (sqlite3_exec(store->db, steps[version], NULL, NULL, NULL) != SQLITE_OK ||
            sqlite3_exec(store->db, PATH("PRAGMA user_version = %u", version + 1), NULL, NULL,
                         NULL) != SQLITE_OK)
            r = sql_fail(store, error);
    return sql_end(store, r, error);
}
