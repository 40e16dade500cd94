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
    int failure; /* The first of the present series of calls, or 0. */
    Error error;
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

/* `text` must be a constant, and `values` may be NULL. Call sql_next() until it returns false, as
 * it does after the last row and once the store has failed. */
Row sql_query(Store *store, const char *text, const Value *values);
bool sql_next(Row row);

void sql_run(Store *store, const char *text, const Value *values);

/* Any number of statements, with no values. They are not cached. */
void sql_script(Store *store, const char *text);

/* The first column of the one row, or 0. */
uint64_t sql_number(Store *store, const char *text, const Value *values);

/* Decodes the first column of the one row, if there is one. */
void sql_document(Store *store, const char *text, const Value *values, const Schema *schema,
                  void *ret);

static inline uint64_t row_number(Row row, int column) {
    return (uint64_t)sqlite3_column_int64(row.statement, column);
}

/* "" for NULL. */
const char *row_text(Row row, int column);

/* Once the store has failed, it leaves `ret` alone, which may then be NULL. */
void row_document(Row row, int column, const Schema *schema, void *ret);

/* The highest id that a table with AUTOINCREMENT has given out, or 0. */
uint64_t sql_last_id(Store *store, const char *table);

/* Fails the store with the connection's last error, and its remedy. */
void sql_fail(Store *store);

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
