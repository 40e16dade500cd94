/* Opening and closing the database. */
#include "base/files.h"
#include "base/memory.h"
#include "daemon/store/sql.h"

#define APPLICATION_ID 0x41494F54 /* "AIOT", set by the first migration. */

/* Only a backup competes for the file. */
enum { BUSY_TIMEOUT_MSEC = 2000 };

/* The full check reads every page, so a file that is just as we left it is spared it. */
static bool is_as_we_left_it(const Store *store) {
    char left[STAMP_SIZE];
    return file_read_text(PATH("%s-sound", store->path), left, sizeof left) == 0 &&
           streq(left, store_stamp(store, (char[STAMP_SIZE]){0}));
}

/* Returns the schema's version. Only reads, so that what is refused stays as it was. */
static uint32_t inspect(Store *store) {
    int32_t version = (int32_t)sql_number(store, "PRAGMA user_version", NULL);
    uint64_t application = sql_number(store, "PRAGMA application_id", NULL);
    if (application == APPLICATION_ID && version > (int32_t)store_schema_version())
        store_fail(
            store, EIO,
            "the database %s is from a newer aiotune (schema version %d; this one knows up to "
            "%u). It was left as it is: upgrade aiotune, or move it aside to start afresh",
            store->path, version, store_schema_version());

    uint64_t tables = sql_number(store, "SELECT count(*) FROM sqlite_master", NULL);
    bool is_ours = application == APPLICATION_ID && version >= 1;
    bool is_empty = application == 0 && version == 0 && tables == 0;
    if (!is_ours && !is_empty)
        store_fail(store, EIO, "%s is not an aiotune database. It was left as it is: move it aside",
                   store->path);

    if (!is_as_we_left_it(store)) {
        Row row = sql_query(store, "PRAGMA quick_check(1)", NULL);
        while (sql_next(row))
            if (!streq(row_text(row, 0), "ok"))
                store_fail(store, EIO,
                           "the database %s is damaged (it fails SQLite's quick_check). " RECOVER,
                           store->path);
    }
    return (uint32_t)version;
}

int store_open(const char *directory, Store **ret, Error *error) {
    CLEANUP(store_closep) Store *store = must(calloc(1, sizeof *store));
    store->path = must(strdup(PATH("%s/aiotune.db", directory)));
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    if (sqlite3_open_v2(store->path, &store->db, flags, NULL) != SQLITE_OK) {
        sql_fail(store);
        return store_failure(store, error);
    }
    sqlite3_busy_timeout(store->db, BUSY_TIMEOUT_MSEC);

    uint32_t version = inspect(store);
    /* Not WAL: this way, reading needs no write, and works in a full or read-only directory. */
    sql_script(store, "PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = FULL;"
                      "PRAGMA foreign_keys = ON; PRAGMA cache_size = -512");
    int r = store_end(store, error);
    if (r == 0)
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
