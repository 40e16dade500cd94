/* Runs and recommendations. */
#include "daemon/store/sql.h"

#define IS_PINNED "EXISTS (SELECT * FROM answers WHERE answers.run = id AND pinned)"

#define SELECT_RUNS(more)                                                                    \
    "SELECT job, " IS_PINNED ", recommendations.document, studies.document, host, cost" more \
    " FROM runs LEFT JOIN recommendations ON recommendations.run = id LEFT JOIN studies ON " \
    "studies.run = id "

/* A check beside other programs still has a verdict, unless it was slow. */
static bool is_disturbed(const Run *run) {
    if (run->study.check.verdict)
        return run->study.check.verdict == CHECK_BUSY;
    return was_busy(&RUN_FIELD(run, warnings));
}

int store_settle_answer(Store *store, uint64_t like_run, uint64_t without_run, Error *error) {
    return sql_run(
        store,
        "INSERT INTO answers SELECT device, workload, variant, id, 0 FROM runs "
        "WHERE (device, workload, variant) = (SELECT device, workload, variant FROM runs WHERE id "
        "= ?1) "
        "AND kind = 'sweep' AND id != ?2 ORDER BY disturbed, id DESC LIMIT 1 "
        "ON CONFLICT (device, workload, variant) DO UPDATE SET run = excluded.run WHERE NOT pinned",
        VALUES(NUMBER(like_run), NUMBER(without_run)), error);
}

static int add_recommendation(Store *store, const Run *run, Error *error) {
    const Result *found = &run->result;
    int r = sql_run(store, "INSERT INTO recommendations VALUES (?, ?)",
                    VALUES(NUMBER(found->run), DOCUMENT(Result, found)), error);
    return r < 0 ? r : store_settle_answer(store, found->run, 0, error);
}

static int add_study(Store *store, Study *study, Error *error) {
    if (study->check.verdict)
        study->check.run = study->run;
    return sql_run(store, "INSERT INTO studies VALUES (?, ?)",
                   VALUES(NUMBER(study->run), DOCUMENT(Study, study)), error);
}

int store_note_sustained(Store *store, const Run *run, Error *error) {
    const Sustained *sustained = &RUN_FIELD(run, sustained);
    if (sustained->direction != DIRECTION_WRITE || is_disturbed(run) || run->study.check.verdict)
        return 0;
    /* A run that stopped short of a known cliff says nothing against it. */
    return sql_run(store,
                   "INSERT INTO sustained VALUES (" FIRST_ID(
                       "?1") ", ?2) ON CONFLICT (device) DO UPDATE "
                             "SET document = ?2 WHERE ?3 OR ?4 > 2 * ifnull(json_extract(document, "
                             "'$.cliff_bytes'), 0)",
                   VALUES(STRING(RUN_FIELD(run, device).id), DOCUMENT(Sustained, sustained),
                          NUMBER(sustained->cliff_bytes), NUMBER(sustained->total_bytes)),
                   error);
}

static int insert_run(Store *store, const Run *run, Error *error) {
    const Workload *workload = run_workload(run);
    Value explanation =
        run->explanation.reason ? DOCUMENT(Explanation, &run->explanation) : STRING("");
    return sql_run(store,
                   "INSERT INTO runs (job, device, kind, workload, accepted, host, cost, "
                   "explanation, disturbed, variant) "
                   "VALUES (nullif(?1, 0), " FIRST_ID("?2") ", ?, ?, ?, ?, ?, ?, ?, ?)",
                   VALUES(NUMBER(run->job), STRING(RUN_FIELD(run, device).id),
                          STRING(run_kind(run)),
                          STRING(workload->mode ? WORKLOAD_KEY(workload) : NULL),
                          NUMBER(run->study.check.accepted), DOCUMENT(Host, &run->host),
                          DOCUMENT(Cost, &run->cost), explanation, NUMBER(is_disturbed(run)),
                          STRING(result_variant(&run->result))),
                   error);
}

int store_add_run(Store *store, Run *run, Error *error) {
    int r = store_put_device(store, &RUN_FIELD(run, device), error);
    if (r >= 0)
        r = insert_run(store, run, error);
    if (r < 0)
        return r;
    RUN_FIELD(run, run) = (uint64_t)sqlite3_last_insert_rowid(store->db);
    r = store_note_sustained(store, run, error);
    if (r < 0)
        return r;
    return run_is_study(run) ? add_study(store, &run->study, error)
                             : add_recommendation(store, run, error);
}

int store_add_runs(Store *store, RunList runs, Error *error) {
    int r = sql_begin(store, error);
    for (size_t i = 0; r >= 0 && i < runs.n; i++)
        r = store_add_run(store, &runs.items[i], error);
    return sql_end(store, r, error);
}

int store_find_answer(Store *store, const char *device_id, const Workload *workload,
                      const char *variant, Result *ret, Error *error) {
    int r = sql_document(
        store,
        "SELECT document FROM answers JOIN recommendations USING (run) "
        "WHERE device = " FIRST_ID("?1") " AND workload = ?2 AND variant = ?3",
        VALUES(STRING(device_id), STRING(WORKLOAD_KEY(workload)), STRING(variant ?: "")),
        &Result_schema, ret, error);
    return MIN(r, 0);
}

/* Jobs and runs are numbered apart, and the one is easily taken for the other. */
static int no_such_run(Store *store, uint64_t id, Error *error) {
    int64_t stored = 0;
    int r = sql_number(store, "SELECT json_extract(document, '$.runs[0]') FROM jobs WHERE id = ?",
                       VALUES(NUMBER(id)), &stored, error);
    if (r < 0)
        return r;
    if (stored)
        return fail(error, EIDRM, "there is no run %ju; job %ju stored run %jd", (uintmax_t)id,
                    (uintmax_t)id, (intmax_t)stored);
    return fail(error, EIDRM, "there is no run %ju; see tunectl history", (uintmax_t)id);
}

int store_find_like(Store *store, const Device *device, const Workload *workload, Result *ret,
                    Error *error) {
    int r = sql_document(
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
        &Result_schema, ret, error);
    return r == 0 ? fail(error, ENODATA, "no device like %s is known", device->name) : MIN(r, 0);
}

static int read_run(Row row, void *userdata, Error *error) {
    enum { FIRST_DOCUMENT = 2 };
    Run *run = userdata;
    run->job = row_number(row, 0);
    const struct {
        const Schema *schema;
        void *value;
    } columns[] = {{&Result_schema, &run->result},
                   {&Study_schema, &run->study},
                   {&Host_schema, &run->host},
                   {&Cost_schema, &run->cost},
                   {&Explanation_schema, &run->explanation}};
    int r = 0;
    for (int i = FIRST_DOCUMENT; r == 0 && i < sqlite3_column_count(row.statement); i++)
        if (sqlite3_column_bytes(row.statement, i) > 0)
            r = row_document(row, i, columns[i - FIRST_DOCUMENT].schema,
                             columns[i - FIRST_DOCUMENT].value, error);
    run->result.pinned = row_number(row, 1);
    if (r < 0)
        Run_clear(run);
    return r;
}

int store_get_run(Store *store, uint64_t id, Run *ret, Error *error) {
    int r = sql_query(store, SELECT_RUNS(", explanation") "WHERE id = ?", VALUES(NUMBER(id)),
                      read_run, ret, error);
    return r == 0 ? no_such_run(store, id, error) : MIN(r, 0);
}

int store_find_latest_run(Store *store, const char *device_id, Run *ret, Error *error) {
    int r = sql_query(store,
                      SELECT_RUNS("") "WHERE device = " FIRST_ID("?1") " ORDER BY id DESC LIMIT 1",
                      VALUES(STRING(device_id)), read_run, ret, error);
    return MIN(r, 0);
}

static int collect_run(Row row, void *userdata, Error *error) {
    Run *run = LIST_APPEND(((RunsReply *)userdata)->runs);
    return run ? read_run(row, run, error) : fail_memory(error);
}

#define LISTED "WHERE id < ?1 AND (?3 = '' OR ?3 = iif(job IS NULL, '" KIND_IMPORT "', kind)) "

int store_list_runs(Store *store, const char *device_id, const HistoryQuery *query, RunsReply *ret,
                    Error *error) {
    size_t limit = query->limit ?: DEFAULT_PAGE;
    const Value *values = VALUES(NUMBER(query->before ?: INT64_MAX), NUMBER(limit + 1),
                                 STRING(query->kind), device_id ? STRING(device_id) : (Value){0});
    const char *text = device_id ? SELECT_RUNS("") LISTED
                           "AND device = " FIRST_ID("?4") " ORDER BY id DESC LIMIT ?2"
                                 : SELECT_RUNS("") LISTED "ORDER BY id DESC LIMIT ?2";
    int r = sql_query(store, text, values, collect_run, ret, error);
    if (r < 0) {
        RunsReply_clear(ret);
    } else if (ret->runs.n > limit) {
        Run_clear(&ret->runs.items[--ret->runs.n]);
        ret->next = RUN_FIELD(&ret->runs.items[limit - 1], run);
    }
    return MIN(r, 0);
}

#define OF_WORKLOAD "FROM runs WHERE device = " FIRST_ID("?1") " AND workload = ?2"
#define LAST_ACCEPTED "SELECT ifnull(max(id), 0) " OF_WORKLOAD " AND accepted"
#define LAST_SWEEP "SELECT ifnull(max(id), 0) " OF_WORKLOAD " AND kind = 'sweep'"

int store_last_accepted(Store *store, const char *device_id, const Workload *workload,
                        uint64_t *ret_run, Error *error) {
    int64_t run = 0;
    int r = sql_number(store, LAST_ACCEPTED,
                       VALUES(STRING(device_id), STRING(WORKLOAD_KEY(workload))), &run, error);
    if (r < 0)
        return r;
    *ret_run = (uint64_t)run;
    return 0;
}

int store_list_history(Store *store, const char *device_id, const Workload *workload, RunList *ret,
                       Error *error) {
    SCOPED(RunsReply) found = {0};
    /* clang-format off */
    static const char text[] = SELECT_RUNS("") "WHERE "
        "id IN (SELECT id " OF_WORKLOAD " AND kind = 'sweep' ORDER BY id DESC LIMIT ?3) OR "
        "id IN (SELECT id " OF_WORKLOAD " AND accepted ORDER BY id DESC LIMIT ?3) OR "
        "id IN (SELECT id " OF_WORKLOAD " AND id > (" LAST_SWEEP ") ORDER BY id LIMIT ?3) OR "
        "id IN (SELECT id " OF_WORKLOAD " ORDER BY id DESC LIMIT ?4) ORDER BY id";
    /* clang-format on */
    int r = sql_query(store, text,
                      VALUES(STRING(device_id), STRING(WORKLOAD_KEY(workload)),
                             NUMBER(HISTORY_LEVELS), NUMBER(HISTORY_LATEST)),
                      collect_run, &found, error);
    if (r < 0)
        return r;
    *ret = found.runs;
    found = (RunsReply){0};
    return 0;
}

int store_find_study(Store *store, const char *device_id, const char *kind, Study *ret,
                     Error *error) {
    int r =
        sql_document(store,
                     "SELECT document FROM runs JOIN studies ON run = id WHERE device = " FIRST_ID(
                         "?1") " AND kind = ?2 ORDER BY disturbed, id DESC LIMIT 1",
                     VALUES(STRING(device_id), STRING(kind)), &Study_schema, ret, error);
    return MIN(r, 0);
}

int store_find_sustained(Store *store, const char *device_id, Sustained *ret, Error *error) {
    int r = sql_document(store, "SELECT document FROM sustained WHERE device = " FIRST_ID("?1"),
                         VALUES(STRING(device_id)), &Sustained_schema, ret, error);
    return MIN(r, 0);
}
