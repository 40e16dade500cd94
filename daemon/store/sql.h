/* The store's own way to SQLite: cached statements, bound values, and errors that name the file. */
#pragma once

#include <sqlite3.h>

#include "daemon/store/store.h"

enum { DEFAULT_PAGE = 50, STAMP_SIZE = 96 };

#define RECOVER "It was left as it is: restore it from a backup, or move it aside to start afresh"

typedef struct Prepared {
    const char *text;
    sqlite3_stmt *statement;
} Prepared;

struct Store {
    sqlite3 *db;
    char *path;
    LIST(Prepared) prepared;
    char stamp[STAMP_SIZE]; /* Of the file as we last left it. Empty if it may not be sound. */
    bool damaged;
    unsigned transaction_depth;
};

typedef struct Value {
    enum { VALUE_END, VALUE_NUMBER, VALUE_TEXT, VALUE_DOCUMENT } kind;
    int64_t number;
    const void *pointer;
    const Schema *schema;
} Value;

#define NUMBER(value) ((Value){VALUE_NUMBER, .number = (int64_t)(value)})
#define STRING(text) ((Value){VALUE_TEXT, .pointer = (text)})
#define DOCUMENT(Type, value) \
    ((Value){VALUE_DOCUMENT, .pointer = (const Type *){value}, .schema = &Type##_schema})
#define VALUES(...) ((const Value[]){__VA_ARGS__, {0}})

typedef struct Row {
    Store *store;
    sqlite3_stmt *statement;
} Row;

typedef int (*RowVisitor)(Row row, void *userdata, Error *error);

/* `text` must be a constant. Returns the number of rows. `values` and `visit` may be NULL. */
int sql_query(Store *store, const char *text, const Value *values, RowVisitor visit, void *userdata,
              Error *error);

static inline int sql_run(Store *store, const char *text, const Value *values, Error *error) {
    return sql_query(store, text, values, NULL, NULL, error);
}

/* The first column of the one row. */
int sql_number(Store *store, const char *text, const Value *values, int64_t *ret, Error *error);

/* Decodes the first column of the one row. Returns 0 if there is no row. */
int sql_document(Store *store, const char *text, const Value *values, const Schema *schema,
                 void *ret, Error *error);

static inline uint64_t row_number(Row row, int column) {
    return (uint64_t)sqlite3_column_int64(row.statement, column);
}

/* "" for NULL. */
const char *row_text(Row row, int column);
int row_document(Row row, int column, const Schema *schema, void *ret, Error *error);

/* The highest id that a table with AUTOINCREMENT has given out, or 0. */
int sql_last_id(Store *store, const char *table, uint64_t *ret, Error *error);

/* Always pair it with sql_end(), even if it fails. A pair inside another joins its transaction. */
int sql_begin(Store *store, Error *error);

/* Commits if `result` is not negative, and otherwise rolls back and returns it. */
int sql_end(Store *store, int result, Error *error);

/* Turns the connection's last error into a message with the remedy. */
int sql_fail(Store *store, Error *error);

/* The file's identity, size and time of change. Empty if there is no file. */
const char *store_stamp(const Store *store, char ret[STAMP_SIZE]);

/* migrations.c: step n takes the schema from version n to n + 1. */
extern const char *const migrations[];
int store_migrate(Store *store, const char *const *steps, uint32_t version, Error *error);

/* The id that a device's rows are stored under, for a parameter that holds any of its ids. */
#define FIRST_ID(parameter) \
    "ifnull((SELECT device FROM later_ids WHERE later_ids.id = " parameter "), " parameter ")"

#define SELECT_DEVICES                                                                            \
    "SELECT id, document, (SELECT max(runs.id) FROM runs WHERE device = devices.id) AS last_run " \
    "FROM devices "

/* devices.c: adds the device, or updates what is known of it. Inside a transaction. */
int store_put_device(Store *store, const Device *device, Error *error);

/* runs.c: takes what the run shows of its device's sustained write rate. */
int store_note_sustained(Store *store, const Run *run, Error *error);

/* runs.c: unless it is pinned, the answer for the device, workload and variant of `like_run`
 * becomes their newest result other than `without_run`. One from a busy drive counts only if all
 * are. */
int store_settle_answer(Store *store, uint64_t like_run, uint64_t without_run, Error *error);

/* runs.c: adds a run, and makes it its device's answer. Inside a transaction. */
int store_add_run(Store *store, Run *run, Error *error);
