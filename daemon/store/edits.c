/* What an administrator changes in stored results: pins, and runs that are to be forgotten. */
#include "daemon/store/sql.h"

int store_pin(Store *store, uint64_t id, Error *error) {
    SCOPED(Run) run = {0};
    int r = store_get_run(store, id, &run, error);
    if (r < 0)
        return r;
    if (run_is_study(&run))
        return fail(error, ENOTSUP,
                    "run %ju is of the kind %s; only a sweep or an import can be pinned",
                    (uintmax_t)id, run.study.kind);
    return sql_run(store,
                   "UPDATE answers SET run = ?1, pinned = 1 "
                   "WHERE (device, workload, variant) = (SELECT device, workload, variant FROM "
                   "runs WHERE id = ?1)",
                   VALUES(NUMBER(id)), error);
}

int store_unpin(Store *store, const char *device_id, Error *error) {
    for (;;) {
        int64_t run = 0;
        int r = sql_number(
            store, "SELECT run FROM answers WHERE pinned AND device = " FIRST_ID("?1") " LIMIT 1",
            VALUES(STRING(device_id)), &run, error);
        if (r <= 0)
            return r;
        r = sql_run(store, "UPDATE answers SET pinned = 0 WHERE run = ?", VALUES(NUMBER(run)),
                    error);
        if (r >= 0)
            r = store_settle_answer(store, (uint64_t)run, 0, error);
        if (r < 0)
            return r;
    }
}

static int renote_sustained(Row row, void *userdata, Error *error) {
    (void)userdata;
    SCOPED(Run) run = {0};
    int r = store_get_run(row.store, row_number(row, 0), &run, error);
    if (r < 0)
        return r;
    return store_note_sustained(row.store, &run, error);
}

/* What is known of the sustained rate is worked out again from the runs that are left. */
static int rebuild_sustained(Store *store, const char *device_id, Error *error) {
    const Value *values = VALUES(STRING(device_id));
    int r = sql_run(store, "DELETE FROM sustained WHERE device = " FIRST_ID("?1"), values, error);
    if (r < 0)
        return r;
    r = sql_query(store,
                  "SELECT id FROM runs WHERE kind != '" KIND_CHECK
                  "' AND device = " FIRST_ID("?1") " ORDER BY id",
                  values, renote_sustained, NULL, error);
    return MIN(r, 0);
}

int store_forget(Store *store, uint64_t id, Error *error) {
    static const char *const steps[] = {
        /* Directories that were swept together have a run each, and share their trials. */
        "DELETE FROM trials WHERE job = (SELECT job FROM runs AS own WHERE id = ?1 "
        "AND NOT EXISTS (SELECT * FROM runs WHERE job = own.job AND id != ?1))",
        "UPDATE jobs SET document = json_set(document, '$.runs', json((SELECT "
        "json_group_array(value) FROM json_each(jobs.document, '$.runs') WHERE value != ?1))) "
        "WHERE id = (SELECT job FROM runs WHERE id = ?1)",
        "DELETE FROM recommendations WHERE run = ?1",
        "DELETE FROM studies WHERE run = ?1",
        "DELETE FROM runs WHERE id = ?1",
    };
    SCOPED(Run) run = {0};
    int r = store_get_run(store, id, &run, error);
    if (r >= 0)
        r = sql_run(store, "DELETE FROM answers WHERE run = ?", VALUES(NUMBER(id)), error);
    if (r >= 0)
        r = store_settle_answer(store, id, id, error);
    for (size_t i = 0; r >= 0 && i < LENGTH(steps); i++)
        r = sql_run(store, steps[i], VALUES(NUMBER(id)), error);
    if (r < 0 || !RUN_FIELD(&run, sustained).direction)
        return r;
    return rebuild_sustained(store, RUN_FIELD(&run, device).id, error);
}
