/* Finding runs and answers. */
#include "daemon/store/sql.h"

#define IS_PINNED "EXISTS (SELECT * FROM answers WHERE answers.run = id AND pinned)"

/* An explanation is long, so lists put the empty text in its place. */
#define SELECT_RUNS(explanation)                                             \
    "SELECT job, " IS_PINNED                                                 \
    ", recommendations.document, studies.document, host, cost, " explanation \
    " FROM runs LEFT JOIN recommendations ON recommendations.run = id"       \
    " LEFT JOIN studies ON studies.run = id "

#define OF_DEVICE "device = " FIRST_ID("?1") " "

void store_find_answer(Store *store, const char *device_id, const Workload *workload,
                       const char *variant, Result *ret) {
    sql_document(store,
                 "SELECT document FROM answers JOIN recommendations USING (run) "
                 "WHERE " OF_DEVICE "AND workload = ?2 AND variant = ?3",
                 VALUES(STRING(device_id), STRING(WORKLOAD_KEY(workload)), STRING(variant)),
                 &Result_schema, ret);
}

void store_find_like(Store *store, const Device *device, const Workload *workload, Result *ret) {
    sql_document(
        store,
        "SELECT document FROM (SELECT run FROM answers WHERE workload = ? AND device != ?) "
        "JOIN recommendations USING (run) JOIN runs ON id = run WHERE NOT disturbed "
        "AND json_extract(document, '$.source') = 'measured' "
        "AND json_extract(document, '$.short_of') IS NULL "
        "AND json_extract(document, '$.device.model') = ? "
        "AND ifnull(json_extract(document, '$.device.layout'), '') = ? "
        "AND json_extract(document, '$.device.sector_size') = ? "
        "AND json_extract(document, '$.device.size_bytes') = ? ORDER BY run DESC LIMIT 1",
        VALUES(STRING(WORKLOAD_KEY(workload)), STRING(device->id), STRING(device->model),
               STRING(device->layout), NUMBER(device->sector_size), NUMBER(device->size_bytes)),
        &Result_schema, ret);
}

/* A row of SELECT_RUNS(). */
static void read_run(Row row, Run *run) {
    run->job = row_number(row, 0);
    if (row_text(row, 2)[0])
        row_document(row, 2, &Result_schema, &run->result);
    else
        row_document(row, 3, &Study_schema, &run->study);
    run->result.pinned = row_number(row, 1);
    row_document(row, 4, &Host_schema, &run->host);
    row_document(row, 5, &Cost_schema, &run->cost);
    if (row_text(row, 6)[0])
        row_document(row, 6, &Explanation_schema, &run->explanation);
}

static void read_runs(Row row, RunList *ret) {
    while (sql_next(row)) {
        Run *run = store_allocated(row.store, LIST_APPEND(*ret));
        if (run)
            read_run(row, run);
    }
}

void store_get_run(Store *store, uint64_t id, Run *ret) {
    const Value *values = VALUES(NUMBER(id));
    Row row = sql_query(store, SELECT_RUNS("explanation") "WHERE id = ?", values);
    while (sql_next(row))
        read_run(row, ret);
    if (ret->result.status || run_is_study(ret))
        return;

    /* Jobs and runs are numbered apart, and the one is easily taken for the other. */
    uint64_t stored = sql_number(
        store, "SELECT json_extract(document, '$.runs[0]') FROM jobs WHERE id = ?", values);
    if (stored)
        store_fail(store, EIDRM, "there is no run %ju; job %ju stored run %ju", (uintmax_t)id,
                   (uintmax_t)id, (uintmax_t)stored);
    else
        store_fail(store, EIDRM, "there is no run %ju; see tunectl history", (uintmax_t)id);
}

void store_find_latest_run(Store *store, const char *device_id, Run *ret) {
    Row row = sql_query(store, SELECT_RUNS("''") "WHERE " OF_DEVICE "ORDER BY id DESC LIMIT 1",
                        VALUES(STRING(device_id)));
    while (sql_next(row))
        read_run(row, ret);
}

#define LISTED                                                    \
    "id < ?2 AND (?3 = '' OR ?3 = iif(job IS NULL, '" KIND_IMPORT \
    "', kind)) ORDER BY id DESC LIMIT ?4"

void store_list_runs(Store *store, const char *device_id, const HistoryQuery *query,
                     RunsReply *ret) {
    size_t limit = query->limit ?: DEFAULT_PAGE;
    const Value *values = VALUES(STRING(device_id), NUMBER(query->before ?: INT64_MAX),
                                 STRING(query->kind), NUMBER(limit + 1));
    const char *text = device_id[0] ? SELECT_RUNS("''") "WHERE " OF_DEVICE "AND " LISTED
                                    : SELECT_RUNS("''") "WHERE " LISTED;
    read_runs(sql_query(store, text, values), &ret->runs);
    if (ret->runs.n > limit) {
        Run_clear(&ret->runs.items[--ret->runs.n]);
        ret->next = RUN_FIELD(&ret->runs.items[limit - 1], run);
    }
}

#define OF_WORKLOAD "FROM runs WHERE " OF_DEVICE "AND workload = ?2"
#define LAST_SWEEP "SELECT ifnull(max(id), 0) " OF_WORKLOAD " AND kind = 'sweep'"

uint64_t store_last_accepted(Store *store, const char *device_id, const Workload *workload) {
    return sql_number(store, "SELECT max(id) " OF_WORKLOAD " AND accepted",
                      VALUES(STRING(device_id), STRING(WORKLOAD_KEY(workload))));
}

void store_list_history(Store *store, const char *device_id, const Workload *workload,
                        RunList *ret) {
    /* clang-format off */
    static const char text[] = SELECT_RUNS("''") "WHERE "
        "id IN (SELECT id " OF_WORKLOAD " AND kind = 'sweep' ORDER BY id DESC LIMIT ?3) OR "
        "id IN (SELECT id " OF_WORKLOAD " AND accepted ORDER BY id DESC LIMIT ?3) OR "
        "id IN (SELECT id " OF_WORKLOAD " AND id > (" LAST_SWEEP ") ORDER BY id LIMIT ?3) OR "
        "id IN (SELECT id " OF_WORKLOAD " ORDER BY id DESC LIMIT ?4) ORDER BY id";
    /* clang-format on */
    const Value *values = VALUES(STRING(device_id), STRING(WORKLOAD_KEY(workload)),
                                 NUMBER(HISTORY_LEVELS), NUMBER(HISTORY_LATEST));
    read_runs(sql_query(store, text, values), ret);
}

Sustained store_find_sustained(Store *store, const char *device_id) {
    Sustained sustained = {0};
    sql_document(store, "SELECT document FROM sustained WHERE " OF_DEVICE,
                 VALUES(STRING(device_id)), &Sustained_schema, &sustained);
    return sustained;
}
