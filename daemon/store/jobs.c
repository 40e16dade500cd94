/* Jobs, their trials, and the ledger of unattended writes. */
#include "daemon/store/sql.h"

uint64_t store_last_job_id(Store *store) {
    return sql_last_id(store, "jobs");
}

void store_add_job(Store *store, const Job *job, const JobSpec *spec) {
    sql_run(store, "INSERT INTO jobs (id, state, document, spec) VALUES (?, 'queued', ?, ?)",
            VALUES(NUMBER(job->id), DOCUMENT(Job, job), DOCUMENT(JobSpec, spec)));
}

void store_update_job(Store *store, const Job *job) {
    sql_run(store, "UPDATE jobs SET state = ?, document = ? WHERE id = ?",
            VALUES(STRING(job_state_names[job->state]), DOCUMENT(Job, job), NUMBER(job->id)));
}

void store_get_job(Store *store, uint64_t id, Job *ret) {
    sql_document(store, "SELECT document FROM jobs WHERE id = ?", VALUES(NUMBER(id)), &Job_schema,
                 ret);
    if (!ret->state)
        store_fail(store, ESRCH, "there is no job %ju; see tunectl jobs", (uintmax_t)id);
}

void store_list_jobs(Store *store, Page page, JobsReply *ret) {
    size_t limit = page.limit ?: DEFAULT_PAGE;
    Row row = sql_query(store, "SELECT document FROM jobs WHERE id < ? ORDER BY id DESC LIMIT ?",
                        VALUES(NUMBER(page.before ?: INT64_MAX), NUMBER(limit + 1)));
    while (sql_next(row))
        row_document(row, 0, &Job_schema, store_allocated(store, LIST_APPEND(ret->jobs)));
    /* The extra job only shows that there is another page. */
    if (ret->jobs.n > limit) {
        Job_clear(&ret->jobs.items[--ret->jobs.n]);
        ret->next = ret->jobs.items[limit - 1].id;
    }
}

bool store_next_open_job(Store *store, uint64_t after, Job *ret, JobSpec *ret_spec) {
    Row row = sql_query(store,
                        "SELECT document, spec FROM jobs WHERE state IN ('queued', 'running') "
                        "AND id > ? ORDER BY id LIMIT 1",
                        VALUES(NUMBER(after)));
    while (sql_next(row)) {
        row_document(row, 0, &Job_schema, ret);
        row_document(row, 1, &JobSpec_schema, ret_spec);
    }
    return ret->id > after;
}

void store_put_trials(Store *store, uint64_t job, TrialList trials) {
    sql_run(store, "DELETE FROM trials WHERE job = ?", VALUES(NUMBER(job)));
    sql_run(store, "INSERT OR IGNORE INTO prunable VALUES (?)", VALUES(NUMBER(job)));
    FOR_EACH(trial, trials) {
        StoredSetting stored = {.setting = trial->setting};
        sql_run(store, "INSERT OR IGNORE INTO settings (document) VALUES (?)",
                VALUES(DOCUMENT(StoredSetting, &stored)));
        sql_run(store,
                "INSERT INTO trials VALUES (NULL, ?, ?, ?, "
                "(SELECT id FROM settings WHERE document = ?), ?, ?, ?, ?, ?, ?)",
                VALUES(NUMBER(job), STRING(phase_names[trial->phase]),
                       STRING(direction_names[trial->direction]), DOCUMENT(StoredSetting, &stored),
                       NUMBER(trial->bytes), NUMBER(trial->start_usec),
                       NUMBER(trial->duration_usec), NUMBER(trial->warm_bytes),
                       NUMBER(trial->warm_usec), STRING(trial->error[0] ? trial->error : NULL)));
    }
}

/* A job that gave a present answer becomes prunable again when that is replaced. */
void store_prune_trials(Store *store, uint64_t last_job) {
    sql_run(
        store,
        "DELETE FROM trials WHERE job IN (SELECT job FROM prunable WHERE job <= ? AND NOT EXISTS "
        "(SELECT * FROM runs JOIN answers ON run = id WHERE runs.job = prunable.job))",
        VALUES(NUMBER(last_job)));
    sql_run(store, "DELETE FROM prunable WHERE job <= ?", VALUES(NUMBER(last_job)));
}

void store_list_trials(Store *store, uint64_t job, size_t limit, uint64_t *cursor, TrialList *ret) {
    Row row = sql_query(store,
                        "SELECT phase, direction, document, bytes, start_usec, duration_usec, "
                        "warm_bytes, warm_usec, error, trials.id "
                        "FROM trials JOIN settings ON settings.id = setting "
                        "WHERE job = ? AND trials.id > ? ORDER BY trials.id LIMIT ?",
                        VALUES(NUMBER(job), NUMBER(*cursor), NUMBER(limit)));
    while (sql_next(row)) {
        StoredSetting stored = {0};
        row_document(row, 2, &StoredSetting_schema, &stored);
        Trial trial = {
            .phase = enum_from_name(phase_names, row_text(row, 0)),
            .direction = enum_from_name(direction_names, row_text(row, 1)),
            .setting = stored.setting,
            .bytes = row_number(row, 3),
            .start_usec = row_number(row, 4),
            .duration_usec = row_number(row, 5),
            .warm_bytes = row_number(row, 6),
            .warm_usec = row_number(row, 7),
        };
        TEXT_SET(trial.error, row_text(row, 8));
        store_check_memory(store, LIST_PUSH(*ret, trial));
        *cursor = row_number(row, 9);
    }
}

void store_charge(Store *store, uint64_t job, const char *device_id, int64_t bytes) {
    sql_run(store,
            "INSERT INTO unattended_writes VALUES (?1, ?2, ?3, max(?4, 0)) "
            "ON CONFLICT (job) DO UPDATE SET at = ?3, bytes = max(bytes + ?4, 0)",
            VALUES(NUMBER(job), STRING(device_id), NUMBER(unix_time()), NUMBER(bytes)));
}

uint64_t store_charged_today(Store *store, const char *device_id) {
    /* Entries from the future count too: a clock that was set back must not lift the cap. */
    return sql_number(store, "SELECT sum(bytes) FROM unattended_writes WHERE device = ? AND at > ?",
                      VALUES(STRING(device_id), NUMBER(less_by(unix_time(), DAY / SEC))));
}
