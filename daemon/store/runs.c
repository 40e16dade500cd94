/* Devices, runs and recommendations. */
#include "daemon/store/sql.h"

#define WORKLOAD_VALUES(w)                                                       \
    STRING(engine_names[(w)->engine]), NUMBER((w)->io_size), NUMBER((w)->ranks), \
        NUMBER((w)->read), NUMBER((w)->write), STRING(mode_names[(w)->mode])
#define SELECT_RUNS(more)                                                                    \
    "SELECT job, recommendations.document, studies.document, host, cost" more                \
    " FROM runs LEFT JOIN recommendations ON recommendations.run = id LEFT JOIN studies ON " \
    "studies.run = id "

static int add_recommendation(Store *store, const Recommendation *recommendation, Error *error) {
    int r = sql_run(store, "INSERT INTO recommendations VALUES (?, ?)",
                    VALUES(NUMBER(recommendation->run), DOCUMENT(Recommendation, recommendation)),
                    error);
    if (r < 0)
        return r;
    return sql_run(store, "INSERT OR REPLACE INTO answers VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                   VALUES(STRING(recommendation->device.id),
                          WORKLOAD_VALUES(&recommendation->workload), NUMBER(recommendation->run)),
                   error);
}

int store_add_run(Store *store, Run *run, Error *error) {
    const Device *device = &RUN_FIELD(run, device);
    const Workload *workload = run_workload(run);
    int r = sql_run(
        store, "INSERT INTO devices VALUES (?1, ?2) ON CONFLICT (id) DO UPDATE SET document = ?2",
        VALUES(STRING(device->id), DOCUMENT(Device, device)), error);
    if (r >= 0)
        r = sql_run(
            store, "INSERT INTO runs VALUES (NULL, nullif(?, 0), ?, ?, ?, ?, ?, ?, ?)",
            VALUES(NUMBER(run->job), STRING(device->id), STRING(run_kind(run)),
                   workload->mode ? DOCUMENT(Workload, workload) : STRING(NULL),
                   NUMBER(run->study.check.accepted), DOCUMENT(Host, &run->host),
                   DOCUMENT(Cost, &run->cost),
                   run->explanation.reason ? DOCUMENT(Explanation, &run->explanation) : STRING("")),
            error);
    if (r < 0)
        return r;
    RUN_FIELD(run, run) = (uint64_t)sqlite3_last_insert_rowid(store->db);
    if (!run_is_study(run))
        return add_recommendation(store, &run->recommendation, error);
    run->study.check.run = run->study.check.verdict ? run->study.run : 0;
    return sql_run(store, "INSERT INTO studies VALUES (?, ?)",
                   VALUES(NUMBER(run->study.run), DOCUMENT(Study, &run->study)), error);
}

int store_add_runs(Store *store, RunList runs, Error *error) {
    int r = sql_begin(store, error);
    for (size_t i = 0; r >= 0 && i < runs.n; i++)
        r = store_add_run(store, &runs.items[i], error);
    return sql_end(store, r, error);
}

int store_find_answer(Store *store, const char *device_id, const Workload *workload,
                      Recommendation *ret, Error *error) {
    int r = sql_document(
        store,
        "SELECT document FROM answers JOIN recommendations USING (run) WHERE (device, engine, "
        "io_size, ranks, read, write, mode) = (?, ?, ?, ?, ?, ?, ?)",
        VALUES(STRING(device_id), WORKLOAD_VALUES(workload)), &Recommendation_schema, ret, error);
    return MIN(r, 0);
}

static int collect_answer(Row row, void *list, Error *error) {
    Answer *answer = LIST_APPEND(*(AnswerList *)list);
    if (!answer)
        return fail_memory(error);
    *answer = (Answer){
        .workload = {enum_from_name(engine_names, row_text(row, 0)), row_number(row, 1),
                     (uint32_t)row_number(row, 2), row_number(row, 3), row_number(row, 4),
                     enum_from_name(mode_names, row_text(row, 5))},
        .run = row_number(row, 6),
    };
    return 0;
}

int store_list_answers(Store *store, const char *device_id, AnswerList *ret, Error *error) {
    AnswerList answers = {0};
    int r = sql_query(store,
                      "SELECT engine, io_size, ranks, read, write, mode, run FROM answers WHERE "
                      "device = ? ORDER BY run DESC",
                      VALUES(STRING(device_id)), collect_answer, &answers, error);
    if (r < 0)
        free(answers.items);
    else
        *ret = answers;
    return MIN(r, 0);
}

static int no_such_run(uint64_t id, Error *error) {
    return fail(error, EIDRM, "there is no run %ju; see tunectl history", (uintmax_t)id);
}

int store_get_recommendation(Store *store, uint64_t run, Recommendation *ret, Error *error) {
    int r = sql_document(store, "SELECT document FROM recommendations WHERE run = ?",
                         VALUES(NUMBER(run)), &Recommendation_schema, ret, error);
    return r == 0 ? no_such_run(run, error) : MIN(r, 0);
}

int store_find_like(Store *store, const Device *device, const Workload *workload,
                    Recommendation *ret, Error *error) {
    int r = sql_document(
        store,
        "SELECT document FROM answers JOIN recommendations USING (run) "
        "WHERE (engine, io_size, ranks, read, write, mode) = (?, ?, ?, ?, ?, ?) AND device != ? "
        "AND json_extract(document, '$.source') = 'measured' "
        "AND json_extract(document, '$.device.model') = ? "
        "AND ifnull(json_extract(document, '$.device.layout'), '') = ? "
        "AND json_extract(document, '$.device.sector_size') = ? "
        "AND json_extract(document, '$.device.size_bytes') = ? ORDER BY run DESC LIMIT 1",
        VALUES(WORKLOAD_VALUES(workload), STRING(device->id), STRING(device->model),
               STRING(device->layout), NUMBER(device->sector_size), NUMBER(device->size_bytes)),
        &Recommendation_schema, ret, error);
    return r == 0 ? fail(error, ENODATA, "no device like %s is known", device->name) : MIN(r, 0);
}

static int read_run(Row row, void *userdata, Error *error) {
    Run *run = userdata;
    run->job = row_number(row, 0);
    const struct {
        const Schema *schema;
        void *value;
    } columns[] = {{&Recommendation_schema, &run->recommendation},
                   {&Study_schema, &run->study},
                   {&Host_schema, &run->host},
                   {&Cost_schema, &run->cost},
                   {&Explanation_schema, &run->explanation}};
    int r = 0;
    for (int i = 1; r == 0 && i < sqlite3_column_count(row.statement); i++)
        if (sqlite3_column_bytes(row.statement, i) > 0)
            r = row_document(row, i, columns[i - 1].schema, columns[i - 1].value, error);
    if (r < 0)
        Run_clear(run);
    return r;
}

int store_get_run(Store *store, uint64_t id, Run *ret, Error *error) {
    int r = sql_query(store, SELECT_RUNS(", explanation") "WHERE id = ?", VALUES(NUMBER(id)),
                      read_run, ret, error);
    return r == 0 ? no_such_run(id, error) : MIN(r, 0);
}

static int collect_run(Row row, void *userdata, Error *error) {
    Run *run = LIST_APPEND(((RunsReply *)userdata)->runs);
    return run ? read_run(row, run, error) : fail_memory(error);
}

int store_list_runs(Store *store, const char *device_id, Page page, RunsReply *ret, Error *error) {
    size_t limit = page.limit ? page.limit : DEFAULT_PAGE;
    Value values[] = {NUMBER(page.before ? page.before : INT64_MAX),
                      NUMBER(limit + 1),
                      device_id ? STRING(device_id) : (Value){0},
                      {0}};
    const char *text =
        device_id ? SELECT_RUNS("") "WHERE id < ?1 AND device = ?3 ORDER BY id DESC LIMIT ?2"
                  : SELECT_RUNS("") "WHERE id < ?1 ORDER BY id DESC LIMIT ?2";
    int r = sql_query(store, text, values, collect_run, ret, error);
    if (r < 0) {
        RunsReply_clear(ret);
    } else if (ret->runs.n > limit) {
        Run_clear(&ret->runs.items[--ret->runs.n]);
        ret->next = RUN_FIELD(&ret->runs.items[limit - 1], run);
    }
    return MIN(r, 0);
}

#define SINCE_ACCEPTED                                                   \
    "SELECT id FROM runs WHERE device = ?1 AND workload = ?2 AND id >= " \
    "(SELECT ifnull(max(id), 0) FROM runs WHERE device = ?1 AND workload = ?2 AND accepted) "

int store_list_history(Store *store, const char *device_id, const Workload *workload, RunList *ret,
                       Error *error) {
    SCOPED(RunsReply) found = {0};
    int r = sql_query(store,
                      SELECT_RUNS("") "WHERE id IN (" SINCE_ACCEPTED
                                      "ORDER BY id LIMIT 8) OR id IN (" SINCE_ACCEPTED
                                      "ORDER BY id DESC LIMIT 60) ORDER BY id",
                      VALUES(STRING(device_id), DOCUMENT(Workload, workload)), collect_run, &found,
                      error);
    if (r < 0)
        return r;
    *ret = found.runs;
    found = (RunsReply){0};
    return 0;
}

int store_find_study(Store *store, const char *device_id, const char *kind, Study *ret,
                     Error *error) {
    int r = sql_document(store,
                         "SELECT document FROM runs JOIN studies ON run = id WHERE device = ? AND "
                         "kind = ? ORDER BY id DESC LIMIT 1",
                         VALUES(STRING(device_id), STRING(kind)), &Study_schema, ret, error);
    return MIN(r, 0);
}

int store_get_device(Store *store, const char *id, Device *ret, Error *error) {
    int r = sql_document(store, "SELECT document FROM devices WHERE id = ?", VALUES(STRING(id)),
                         &Device_schema, ret, error);
    return r == 0 ? fail(error, ENOENT, "%s is no absolute path, and no known mount or device", id)
                  : MIN(r, 0);
}
