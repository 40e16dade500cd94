#include "daemon/store/sql.h"

#include <stdio.h>
#include <sys/stat.h>

const char *store_stamp(const Store *store, char ret[STAMP_SIZE]) {
    struct stat status;
    ret[0] = '\0';
    if (stat(store->path, &status) == 0)
        snprintf(ret, STAMP_SIZE, "%ju %jd %jd.%09ld", (uintmax_t)status.st_ino,
                 (intmax_t)status.st_size, (intmax_t)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
    return ret;
}

int sql_fail(Store *store, Error *error) {
    const char *cause = sqlite3_errmsg(store->db);
    switch (sqlite3_errcode(store->db)) {
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
        store->damaged = true;
        return fail(error, EIO, "the database %s is damaged (%s). " RECOVER, store->path, cause);
    case SQLITE_FULL:
        return fail(error, EIO,
                    "cannot write the database %s: its disk is full; free some space there",
                    store->path);
    case SQLITE_READONLY:
    case SQLITE_CANTOPEN:
        return fail(error, EIO,
                    "cannot write the database %s (%s); make it and its directory writable",
                    store->path, cause);
    default:
        return fail(error, EIO, "cannot use the database %s: %s", store->path, cause);
    }
}

static int prepare(Store *store, const char *text, sqlite3_stmt **ret, Error *error) {
    FOR_EACH(known, store->prepared) {
        if (known->text == text) {
            *ret = known->statement;
            return 0;
        }
    }
    sqlite3_stmt *statement;
    if (sqlite3_prepare_v3(store->db, text, -1, SQLITE_PREPARE_PERSISTENT, &statement, NULL) !=
        SQLITE_OK)
        return sql_fail(store, error);
    Prepared *added = LIST_APPEND(store->prepared);
    if (!added) {
        sqlite3_finalize(statement);
        return fail_memory(error);
    }
    *added = (Prepared){.text = text, .statement = statement};
    *ret = statement;
    return 0;
}

static int bind(sqlite3_stmt *statement, int index, const Value *value) {
    if (value->kind == VALUE_NUMBER)
        return sqlite3_bind_int64(statement, index, value->number);
    if (value->kind == VALUE_TEXT)
        return sqlite3_bind_text(statement, index, value->pointer, -1, SQLITE_STATIC);
    char *text = schema_to_text(value->schema, value->pointer);
    return text ? sqlite3_bind_text(statement, index, text, -1, free) : SQLITE_NOMEM;
}

static void rewind_statement(sqlite3_stmt *statement) {
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
}
DEFINE_CLEANUP(sqlite3_stmt *, rewind_statement)

static int bind_all(Store *store, sqlite3_stmt *statement, const Value *values, Error *error) {
    for (int i = 0; values && values[i].kind != VALUE_END; i++) {
        int status = bind(statement, i + 1, &values[i]);
        if (status != SQLITE_OK)
            return fail(error, EIO, "cannot use the database %s: %s", store->path,
                        sqlite3_errstr(status));
    }
    return 0;
}

static int step_through(Store *store, const char *text, const Value *values, RowVisitor visit,
                        void *userdata, Error *error) {
    CLEANUP(rewind_statementp) sqlite3_stmt *statement = NULL;
    int r = prepare(store, text, &statement, error);
    if (r < 0)
        return r;
    if (store->damaged && !sqlite3_stmt_readonly(statement))
        return fail(error, EIO, "the database %s is damaged. " RECOVER, store->path);
    r = bind_all(store, statement, values, error);
    if (r < 0)
        return r;

    Row row = {.store = store, .statement = statement};
    for (int n_rows = 0;; n_rows++) {
        int status = sqlite3_step(statement);
        if (status == SQLITE_DONE)
            return n_rows;
        if (status != SQLITE_ROW)
            return sql_fail(store, error);
        r = visit ? visit(row, userdata, error) : 0;
        if (r < 0)
            return r;
    }
}

int sql_query(Store *store, const char *text, const Value *values, RowVisitor visit, void *userdata,
              Error *error) {
    /* The stamp follows our own writes, and is lost for good if anyone else changes the file. */
    bool is_write = !visit;
    bool begins_write = is_write && sqlite3_get_autocommit(store->db);
    if (begins_write && !streq(store->stamp, store_stamp(store, (char[STAMP_SIZE]){0})))
        store->stamp[0] = '\0';
    int r = step_through(store, text, values, visit, userdata, error);
    bool ends_write = is_write && sqlite3_get_autocommit(store->db);
    if (ends_write && store->stamp[0])
        store_stamp(store, store->stamp);
    return r;
}

static int take_number(Row row, void *ret, Error *error) {
    (void)error;
    *(int64_t *)ret = sqlite3_column_int64(row.statement, 0);
    return 0;
}

int sql_number(Store *store, const char *text, const Value *values, int64_t *ret, Error *error) {
    return sql_query(store, text, values, take_number, ret, error);
}

typedef struct Wanted {
    const Schema *schema;
    void *value;
} Wanted;

static int take_document(Row row, void *userdata, Error *error) {
    Wanted *wanted = userdata;
    return row_document(row, 0, wanted->schema, wanted->value, error);
}

int sql_document(Store *store, const char *text, const Value *values, const Schema *schema,
                 void *ret, Error *error) {
    Wanted wanted = {.schema = schema, .value = ret};
    return sql_query(store, text, values, take_document, &wanted, error);
}

const char *row_text(Row row, int column) {
    const char *text = (const char *)sqlite3_column_text(row.statement, column);
    return text ? text : "";
}

int row_document(Row row, int column, const Schema *schema, void *ret, Error *error) {
    int r = schema_from_text(schema, row_text(row, column), IGNORE_UNKNOWN, ret, error);
    if (r < 0 && r != -ENOMEM)
        return fail(error, EIO, "the database %s is damaged (a stored record: %s). " RECOVER,
                    row.store->path, error->message);
    return r;
}

int sql_last_id(Store *store, const char *table, uint64_t *ret, Error *error) {
    int64_t id = 0;
    int r = sql_number(store, "SELECT seq FROM sqlite_sequence WHERE name = ?",
                       VALUES(STRING(table)), &id, error);
    if (r < 0)
        return r;
    *ret = (uint64_t)id;
    return 0;
}

int sql_begin(Store *store, Error *error) {
    store->transaction_depth++;
    if (store->transaction_depth > 1)
        return 0;
    return sql_run(store, "BEGIN IMMEDIATE", NULL, error);
}

int sql_end(Store *store, int result, Error *error) {
    store->transaction_depth--;
    if (store->transaction_depth > 0)
        return result;
    if (result >= 0)
        result = sql_run(store, "COMMIT", NULL, error);
    if (!sqlite3_get_autocommit(store->db))
        sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
    return result;
}
