/* Opening and closing the database. */
#include "base/files.h"
#include "daemon/store/sql.h"

#define APPLICATION_ID 0x41494F54 /* "AIOT", set by the first migration. */

/* Only a backup competes for the file. */
enum { BUSY_TIMEOUT_MSEC = 2000 };

static int check_row(Row row, void *userdata, Error *error) {
    (void)userdata;
    if (streq(row_text(row, 0), "ok"))
        return 0;
    return fail(error, EIO, "the database %s is damaged (it fails SQLite's quick_check). " RECOVER,
                row.store->path);
}

/* The full check reads every page, so a file that is just as we left it is spared it. */
static bool is_as_we_left_it(const Store *store) {
    char left[STAMP_SIZE];
    return file_read_text(PATH("%s-sound", store->path), left, sizeof left) == 0 &&
           streq(left, store_stamp(store, (char[STAMP_SIZE]){0}));
}

/* Only reads, so that what is refused stays as it was. */
static int inspect(Store *store, uint32_t *ret_version, Error *error) {
    int64_t version = 0, application = 0, tables = 0;
    int r = sql_number(store, "PRAGMA user_version", NULL, &version, error);
    if (r >= 0)
        r = sql_number(store, "PRAGMA application_id", NULL, &application, error);
    if (r < 0)
        return r;
    if (application == APPLICATION_ID && version > store_schema_version())
        return fail(
            error, EIO,
            "the database %s is from a newer aiotune (schema version %jd; this one knows up to "
            "%u). It was left as it is: upgrade aiotune, or move it aside to start afresh",
            store->path, (intmax_t)version, store_schema_version());

    r = sql_number(store, "SELECT count(*) FROM sqlite_master", NULL, &tables, error);
    if (r < 0)
        return r;
    bool is_ours = application == APPLICATION_ID && version >= 1;
    bool is_empty = application == 0 && version == 0 && tables == 0;
    if (!is_ours && !is_empty)
        return fail(error, EIO,
                    "%s is not an aiotune database. It was left as it is: move it aside",
                    store->path);
    *ret_version = (uint32_t)version;
    if (is_as_we_left_it(store))
        return 0;
    return sql_query(store, "PRAGMA quick_check(1)", NULL, check_row, NULL, error);
}

int store_open(const char *directory, Store **ret, Error *error) {
    CLEANUP(store_closep) Store *store = calloc(1, sizeof *store);
    if (!store)
        return fail_memory(error);
    store->path = strdup(PATH("%s/aiotune.db", directory));
    if (!store->path)
        return fail_memory(error);
    if (sqlite3_open_v2(store->path, &store->db,
                        SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX,
                        NULL) != SQLITE_OK)
        return sql_fail(store, error);
    sqlite3_busy_timeout(store->db, BUSY_TIMEOUT_MSEC);

    uint32_t version = 0;
    int r = inspect(store, &version, error);
    if (r < 0)
        return r;
    /* Not WAL: this way, reading needs no write, and works in a full or read-only directory. */
    if (sqlite3_exec(store->db,
                     "PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = FULL; PRAGMA "
                     "foreign_keys = ON; PRAGMA cache_size = -512",
                     NULL, NULL, NULL) != SQLITE_OK)
        return sql_fail(store, error);
    r = store_migrate(store, migrations, version, error);
    if (r < 0)
        return r;
    store_stamp(store, store->stamp);
    *ret = TAKE(store);
    return 0;
}

void store_close(Store *store) {
    if (!store)
        return;
    FOR_EACH(known, store->prepared)
        sqlite3_finalize(known->statement);
    sqlite3_close(store->db);
    if (store->damaged)
        unlink(PATH("%s-sound", store->path));
    else if (store->stamp[0])
        file_replace(PATH("%s-sound", store->path), store->stamp, 0600);
    free(store->prepared.items);
    free(store->path);
    free(store);
}
