/* What changes the stored results: new runs and their devices, pins, and forgotten runs. */
#include "daemon/store/sql.h"

void store_recognise_device(Store *store, const Device *device) {
    static const char is_known[] = "SELECT count(*) FROM devices WHERE id = " FIRST_ID("?1");
    if (!device->members[0] || sql_number(store, is_known, VALUES(STRING(device->id))))
        return;

    /* An array that was made again continues the one that was measured last. */
    char first_id[sizeof device->id] = "";
    Row row = sql_query(store, SELECT_DEVICES "ORDER BY last_run", NULL);
    while (sql_next(row)) {
        Device stored = {0};
        row_document(row, 1, &Device_schema, &stored);
        if (device_is_same_array(&stored, device))
            TEXT_SET(first_id, row_text(row, 0));
    }
    if (first_id[0])
        sql_run(store, "INSERT INTO later_ids VALUES (?, ?)",
                VALUES(STRING(device->id), STRING(first_id)));
}

/* A check beside other programs still has a verdict, unless it was slow. */
static bool is_disturbed(const Run *run) {
    if (run->study.check.verdict)
        return run->study.check.verdict == CHECK_BUSY;
    return was_busy(&RUN_FIELD(run, warnings));
}

/* Unless it is pinned, the answer for the device, workload and variant of `like_run` becomes their
 * newest result other than `without_run`. One from a busy drive counts only if all are. */
static void settle_answer(Store *store, uint64_t like_run, uint64_t without_run) {
    sql_run(
        store,
        "INSERT INTO answers SELECT device, workload, variant, id, 0 FROM runs "
        "WHERE (device, workload, variant) = "
        "(SELECT device, workload, variant FROM runs WHERE id = ?1) "
        "AND kind = 'sweep' AND id != ?2 ORDER BY disturbed, id DESC LIMIT 1 "
        "ON CONFLICT (device, workload, variant) DO UPDATE SET run = excluded.run WHERE NOT pinned",
        VALUES(NUMBER(like_run), NUMBER(without_run)));
}

/* Takes what the run shows of its device's sustained write rate. */
static void note_sustained(Store *store, const Run *run) {
    /* A run that stopped short of a known cliff says nothing against it. */
    /* clang-format off */
    static const char text[] =
        "INSERT INTO sustained VALUES (" FIRST_ID("?1") ", ?2) ON CONFLICT (device) DO UPDATE "
        "SET document = ?2 WHERE ?3 OR ?4 > 2 * ifnull(json_extract(document, '$.cliff_bytes'), 0)";
    /* clang-format on */
    const Sustained *sustained = &RUN_FIELD(run, sustained);
    if (sustained->direction == DIRECTION_WRITE && !is_disturbed(run) && !run->study.check.verdict)
        sql_run(store, text,
                VALUES(STRING(RUN_FIELD(run, device).id), DOCUMENT(Sustained, sustained),
                       NUMBER(sustained->cliff_bytes), NUMBER(sustained->total_bytes)));
}

void store_add_run(Store *store, Run *run) {
    static const char put_device[] = "INSERT INTO devices VALUES (" FIRST_ID(
        "?1") ", ?2) ON CONFLICT (id) DO UPDATE SET document = ?2";
    const Device *device = &RUN_FIELD(run, device);
    store_recognise_device(store, device);
    sql_run(store, put_device, VALUES(STRING(device->id), DOCUMENT(Device, device)));

    const Workload *workload = run_workload(run);
    Value explanation =
        run->explanation.reason ? DOCUMENT(Explanation, &run->explanation) : STRING("");
    sql_run(store,
            "INSERT INTO runs (job, device, kind, workload, accepted, host, cost, "
            "explanation, disturbed, variant) "
            "VALUES (nullif(?1, 0), " FIRST_ID("?2") ", ?, ?, ?, ?, ?, ?, ?, ?)",
            VALUES(NUMBER(run->job), STRING(device->id), STRING(run_kind(run)),
                   STRING(workload->mode ? WORKLOAD_KEY(workload) : NULL),
                   NUMBER(run->study.check.accepted), DOCUMENT(Host, &run->host),
                   DOCUMENT(Cost, &run->cost), explanation, NUMBER(is_disturbed(run)),
                   STRING(result_variant(&run->result))));
    uint64_t id = (uint64_t)sqlite3_last_insert_rowid(store->db);
    RUN_FIELD(run, run) = id;
    if (run->study.check.verdict)
        run->study.check.run = id;
    note_sustained(store, run);
    if (run_is_study(run)) {
        sql_run(store, "INSERT INTO studies VALUES (?, ?)",
                VALUES(NUMBER(id), DOCUMENT(Study, &run->study)));
    } else {
        sql_run(store, "INSERT INTO recommendations VALUES (?, ?)",
                VALUES(NUMBER(id), DOCUMENT(Result, &run->result)));
        settle_answer(store, id, 0);
    }
}

void store_pin(Store *store, uint64_t id) {
    SCOPED(Run) run = {0};
    store_get_run(store, id, &run);
    if (run_is_study(&run))
        store_fail(store, ENOTSUP,
                   "run %ju is of the kind %s; only a sweep or an import can be pinned",
                   (uintmax_t)id, run.study.kind);
    sql_run(store,
            "UPDATE answers SET run = ?1, pinned = 1 WHERE (device, workload, variant) = "
            "(SELECT device, workload, variant FROM runs WHERE id = ?1)",
            VALUES(NUMBER(id)));
}

void store_unpin(Store *store, const char *device_id) {
    static const char find_pinned[] =
        "SELECT min(run) FROM answers WHERE pinned AND device = " FIRST_ID("?1");
    uint64_t run;
    while ((run = sql_number(store, find_pinned, VALUES(STRING(device_id)))) != 0) {
        sql_run(store, "UPDATE answers SET pinned = 0 WHERE run = ?", VALUES(NUMBER(run)));
        settle_answer(store, run, 0);
    }
}

/* What is known of the sustained rate is worked out again from the runs that are left. */
static void rebuild_sustained(Store *store, const char *device_id) {
    static const char list_runs[] =
        "SELECT id FROM runs WHERE kind != 'check' AND device = " FIRST_ID("?1") " ORDER BY id";
    const Value *values = VALUES(STRING(device_id));
    sql_run(store, "DELETE FROM sustained WHERE device = " FIRST_ID("?1"), values);
    Row row = sql_query(store, list_runs, values);
    while (sql_next(row)) {
        SCOPED(Run) run = {0};
        store_get_run(store, row_number(row, 0), &run);
        note_sustained(store, &run);
    }
}

void store_forget(Store *store, uint64_t id) {
    const Value *values = VALUES(NUMBER(id));
    SCOPED(Run) run = {0};
    store_get_run(store, id, &run);
    sql_run(store, "DELETE FROM answers WHERE run = ?", values);
    settle_answer(store, id, id);
    /* Directories that were swept together have a run each, and share their trials. */
    sql_run(store,
            "DELETE FROM trials WHERE job = (SELECT job FROM runs AS own WHERE id = ?1 "
            "AND NOT EXISTS (SELECT * FROM runs WHERE job = own.job AND id != ?1))",
            values);
    sql_run(store,
            "UPDATE jobs SET document = json_set(document, '$.runs', json((SELECT "
            "json_group_array(value) FROM json_each(jobs.document, '$.runs') WHERE value != ?1))) "
            "WHERE id = (SELECT job FROM runs WHERE id = ?1)",
            values);
    sql_run(store, "DELETE FROM recommendations WHERE run = ?", values);
    sql_run(store, "DELETE FROM studies WHERE run = ?", values);
    sql_run(store, "DELETE FROM runs WHERE id = ?", values);
    if (RUN_FIELD(&run, sustained).direction)
        rebuild_sustained(store, RUN_FIELD(&run, device).id);
}
