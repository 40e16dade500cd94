#include "daemon/store/sql.h"

#include <sys/stat.h>

const char *store_stamp(const Store *store, char ret[STAMP_SIZE]) {
    struct stat status;
    ret[0] = '\0';
    if (stat(store->path, &status) == 0)
        snprintf(ret, STAMP_SIZE, "%ju %jd %jd.%09ld", (uintmax_t)status.st_ino,
                 (intmax_t)status.st_size, (intmax_t)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
    return ret;
}

void store_fail(Store *store, int code, const char *format, ...) {
    if (store->failure)
        return;
    char message[2 * PATH_MAX];
    FORMAT_ARGUMENTS(message, sizeof message, format);
    store->failure = fail(&store->error, code, "%s", message);
}

void store_check_memory(Store *store, int result) {
    if (result < 0)
        store_fail(store, ENOMEM, "out of memory");
}

void *store_allocated(Store *store, void *pointer) {
    store_check_memory(store, pointer ? 0 : -ENOMEM);
    return pointer;
}

int store_failure(const Store *store, Error *error) {
    if (store->failure)
        *error = store->error;
    return store->failure;
}

void sql_fail(Store *store) {
    const char *cause = sqlite3_errmsg(store->db);
    switch (sqlite3_errcode(store->db)) {
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
        store->damaged = true;
        store_fail(store, EIO, "the database %s is damaged (%s). " RECOVER, store->path, cause);
        break;
    case SQLITE_FULL:
        store_fail(store, EIO,
                   "cannot write the database %s: its disk is full; free some space there",
                   store->path);
        break;
    case SQLITE_READONLY:
    case SQLITE_CANTOPEN:
        store_fail(store, EIO,
                   "cannot write the database %s (%s); make it and its directory writable",
                   store->path, cause);
        break;
    default:
        store_fail(store, EIO, "cannot use the database %s: %s", store->path, cause);
    }
}

static sqlite3_stmt *prepare(Store *store, const char *text) {
    FOR_EACH(known, store->prepared)
        if (known->text == text)
            return known->statement;
    Prepared *added = store_allocated(store, LIST_APPEND(store->prepared));
    if (!added)
        return NULL;
    if (sqlite3_prepare_v3(store->db, text, -1, SQLITE_PREPARE_PERSISTENT, &added->statement,
                           NULL) != SQLITE_OK) {
        store->prepared.n--;
        sql_fail(store);
        return NULL;
    }
    added->text = text;
    return added->statement;
}

static int bind(sqlite3_stmt *statement, int index, const Value *value) {
    if (value->kind == VALUE_NUMBER)
        return sqlite3_bind_int64(statement, index, value->number);
    if (value->kind == VALUE_TEXT)
        return sqlite3_bind_text(statement, index, value->pointer, -1, SQLITE_STATIC);
    char *text = schema_to_text(value->schema, value->pointer);
    return text ? sqlite3_bind_text(statement, index, text, -1, free) : SQLITE_NOMEM;
}

Row sql_query(Store *store, const char *text, const Value *values) {
    Row row = {.store = store, .statement = store->failure ? NULL : prepare(store, text)};
    if (!row.statement)
        return row;
    if (store->damaged && !sqlite3_stmt_readonly(row.statement))
        store_fail(store, EIO, "the database %s is damaged. " RECOVER, store->path);
    for (int i = 0; values && values[i].kind != VALUE_END; i++) {
        int status = bind(row.statement, i + 1, &values[i]);
        if (status != SQLITE_OK)
            store_fail(store, EIO, "cannot use the database %s: %s", store->path,
                       sqlite3_errstr(status));
    }
    return row;
}

bool sql_next(Row row) {
    if (!row.statement)
        return false;
    int status = row.store->failure ? SQLITE_DONE : sqlite3_step(row.statement);
    if (status == SQLITE_ROW)
        return true;
    if (status != SQLITE_DONE)
        sql_fail(row.store);
    sqlite3_reset(row.statement);
    sqlite3_clear_bindings(row.statement);
    return false;
}

void sql_run(Store *store, const char *text, const Value *values) {
    sql_number(store, text, values);
}

void sql_script(Store *store, const char *text) {
    if (!store->failure && sqlite3_exec(store->db, text, NULL, NULL, NULL) != SQLITE_OK)
        sql_fail(store);
}

uint64_t sql_number(Store *store, const char *text, const Value *values) {
    uint64_t number = 0;
    Row row = sql_query(store, text, values);
    while (sql_next(row))
        number = row_number(row, 0);
    return number;
}

void sql_document(Store *store, const char *text, const Value *values, const Schema *schema,
                  void *ret) {
    Row row = sql_query(store, text, values);
    while (sql_next(row))
        row_document(row, 0, schema, ret);
}

const char *row_text(Row row, int column) {
    const char *text = (const char *)sqlite3_column_text(row.statement, column);
    return text ? text : "";
}

void row_document(Row row, int column, const Schema *schema, void *ret) {
    Store *store = row.store;
    if (store->failure)
        return;
    Error error;
    int r = schema_from_text(schema, row_text(row, column), IGNORE_UNKNOWN, ret, &error);
    if (r == -ENOMEM)
        store_fail(store, r, "%s", error.message);
    else if (r < 0)
        store_fail(store, EIO, "the database %s is damaged (a stored record: %s). " RECOVER,
                   store->path, error.message);
}

uint64_t sql_last_id(Store *store, const char *table) {
    return sql_number(store, "SELECT seq FROM sqlite_sequence WHERE name = ?",
                      VALUES(STRING(table)));
}

void store_begin(Store *store) {
    /* The stamp follows our own writes, and is lost for good if anyone else changes the file. */
    if (!streq(store->stamp, store_stamp(store, (char[STAMP_SIZE]){0})))
        store->stamp[0] = '\0';
    sql_run(store, "BEGIN IMMEDIATE", NULL);
}

int store_end(Store *store, Error *error) {
    if (!sqlite3_get_autocommit(store->db)) {
        sql_run(store, "COMMIT", NULL);
        if (store->failure)
            sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
        else if (store->stamp[0])
            store_stamp(store, store->stamp);
    }
    int r = store_failure(store, error);
    store->failure = 0;
    return r;
}
