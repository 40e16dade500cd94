/* Devices, runs and recommendations. */
#include "daemon/store/sql.h"

#define WORKLOAD_VALUES(w)                                                       \
    STRING(engine_names[(w)->engine]), NUMBER((w)->io_size), NUMBER((w)->ranks), \
        NUMBER((w)->read), NUMBER((w)->write), STRING(mode_names[(w)->mode])
#define FROM_RUNS " FROM runs JOIN recommendations ON run = id "

int store_add_run(Store *store, Run *run, Error *error) {
    Recommendation *recommendation = &run->recommendation;
    const char *device = recommendation->device.id;
    int r = sql_run(
        store, "INSERT INTO devices VALUES (?1, ?2) ON CONFLICT (id) DO UPDATE SET document = ?2",
        VALUES(STRING(device), DOCUMENT(Device, &recommendation->device)), error);
    if (r >= 0)
        r = sql_run(store, "INSERT INTO runs VALUES (NULL, nullif(?, 0), ?, ?, ?, ?)",
                    VALUES(NUMBER(run->job), STRING(device), DOCUMENT(Host, &run->host),
                           DOCUMENT(Cost, &run->cost), DOCUMENT(Explanation, &run->explanation)),
                    error);
    if (r < 0)
        return r;
    recommendation->run = (uint64_t)sqlite3_last_insert_rowid(store->db);
    r = sql_run(store, "INSERT INTO recommendations VALUES (?, ?)",
                VALUES(NUMBER(recommendation->run), DOCUMENT(Recommendation, recommendation)),
                error);
    if (r < 0)
        return r;
    return sql_run(store, "INSERT OR REPLACE INTO answers VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                   VALUES(STRING(device), WORKLOAD_VALUES(&recommendation->workload),
                          NUMBER(recommendation->run)),
                   error);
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
    int r = row_document(row, 1, &Recommendation_schema, &run->recommendation, error);
    if (r == 0)
        r = row_document(row, 2, &Host_schema, &run->host, error);
    if (r == 0)
        r = row_document(row, 3, &Cost_schema, &run->cost, error);
    if (r == 0 && sqlite3_column_count(row.statement) > 4)
        r = row_document(row, 4, &Explanation_schema, &run->explanation, error);
    if (r < 0)
        Run_clear(run);
    return r;
}

int store_get_run(Store *store, uint64_t id, Run *ret, Error *error) {
    int r =
        sql_query(store, "SELECT job, document, host, cost, explanation" FROM_RUNS "WHERE id = ?",
                  VALUES(NUMBER(id)), read_run, ret, error);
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
    const char *text = device_id ? "SELECT job, document, host, cost" FROM_RUNS
                                   "WHERE id < ?1 AND device = ?3 ORDER BY id DESC LIMIT ?2"
                                 : "SELECT job, document, host, cost" FROM_RUNS
                                   "WHERE id < ?1 ORDER BY id DESC LIMIT ?2";
    int r = sql_query(store, text, values, collect_run, ret, error);
    if (r < 0) {
        RunsReply_clear(ret);
    } else if (ret->runs.n > limit) {
        Run_clear(&ret->runs.items[--ret->runs.n]);
        ret->next = ret->runs.items[limit - 1].recommendation.run;
    }
    return MIN(r, 0);
}

int store_get_device(Store *store, const char *id, Device *ret, Error *error) {
    int r = sql_document(store, "SELECT document FROM devices WHERE id = ?", VALUES(STRING(id)),
                         &Device_schema, ret, error);
    return r == 0 ? fail(error, ENOENT, "%s is no absolute path, and no known mount or device", id)
                  : MIN(r, 0);
}
