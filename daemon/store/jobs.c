/* Jobs, their trials, and the ledger of unattended writes. */
#include "base/text.h"
#include "daemon/store/sql.h"

static int write_job(Store *store, const Job *job, Error *error) {
    return sql_run(store, "UPDATE jobs SET state = ?, document = ? WHERE id = ?",
                   VALUES(STRING(job_state_names[job->state]), DOCUMENT(Job, job), NUMBER(job->id)),
                   error);
}

int store_last_job_id(Store *store, uint64_t *ret, Error *error) {
    return sql_last_id(store, "jobs", ret, error);
}

int store_add_job(Store *store, Job *job, const JobSpec *spec, Error *error) {
    int r = sql_begin(store, error);
    if (r >= 0)
        r = sql_run(store,
                    "INSERT INTO jobs (id, state, document, spec) VALUES (nullif(?, 0), '', '', ?)",
                    VALUES(NUMBER(job->id), DOCUMENT(JobSpec, spec)), error);
    if (r >= 0) {
        job->id = (uint64_t)sqlite3_last_insert_rowid(store->db);
        r = write_job(store, job, error);
    }
    return sql_end(store, r, error);
}

static int add_trial(Store *store, uint64_t job, const Trial *trial, Error *error) {
    StoredSetting stored = {.setting = trial->setting};
    int r = sql_run(store, "INSERT OR IGNORE INTO settings (document) VALUES (?)",
                    VALUES(DOCUMENT(StoredSetting, &stored)), error);
    if (r < 0)
        return r;
    return sql_run(store,
                   "INSERT INTO trials VALUES (NULL, ?, ?, ?, "
                   "(SELECT id FROM settings WHERE document = ?), ?, ?, ?, ?, ?, ?)",
                   VALUES(NUMBER(job), STRING(phase_names[trial->phase]),
                          STRING(direction_names[trial->direction]),
                          DOCUMENT(StoredSetting, &stored), NUMBER(trial->bytes),
                          NUMBER(trial->start_usec), NUMBER(trial->duration_usec),
                          NUMBER(trial->warm_bytes), NUMBER(trial->warm_usec),
                          STRING(trial->error[0] ? trial->error : NULL)),
                   error);
}

static int charge(Store *store, const JobUpdate *update, Error *error) {
    return sql_run(store,
                   "INSERT INTO unattended_writes VALUES (?1, ?2, ?3, max(?4, 0)) "
                   "ON CONFLICT (job) DO UPDATE SET at = ?3, bytes = max(bytes + ?4, 0)",
                   VALUES(NUMBER(update->job->id), STRING(update->charged_device),
                          NUMBER(unix_time()), NUMBER(update->charged_bytes)),
                   error);
}

/* A run's trials are those of its job's last attempt. */
static int replace_trials(Store *store, const JobUpdate *update, Error *error) {
    uint64_t job = update->job->id;
    int r = sql_run(store, "DELETE FROM trials WHERE job = ?", VALUES(NUMBER(job)), error);
    if (r >= 0)
        r = sql_run(store, "INSERT OR IGNORE INTO prunable VALUES (?)", VALUES(NUMBER(job)), error);
    for (size_t i = 0; r >= 0 && i < update->trials.n; i++)
        r = add_trial(store, job, &update->trials.items[i], error);
    return r;
}

static int add_runs(Store *store, const JobUpdate *update, Error *error) {
    FOR_EACH(run, update->runs) {
        uint64_t *id = LIST_APPEND(update->job->runs);
        if (!id)
            return fail_memory(error);
        run->job = update->job->id;
        int r = store_add_run(store, run, error);
        if (r < 0)
            return r;
        *id = RUN_FIELD(run, run);
    }
    return 0;
}

/* A job that gave a present answer keeps its trials, and becomes prunable again when it is
 * replaced. */
static int prune_trials(Store *store, const JobUpdate *update, Error *error) {
    const Value *values = VALUES(NUMBER(less_by(update->job->id, update->keep_trials)));
    int r = sql_run(
        store,
        "DELETE FROM trials WHERE job IN (SELECT job FROM prunable WHERE job <= ? AND NOT EXISTS "
        "(SELECT * FROM runs JOIN answers ON run = id WHERE runs.job = prunable.job))",
        values, error);
    return r < 0 ? r : sql_run(store, "DELETE FROM prunable WHERE job <= ?", values, error);
}

int store_update_job(Store *store, const JobUpdate *update, Error *error) {
    Job *job = update->job;
    size_t runs_before = job->runs.n;
    bool has_trials = update->trials.n > 0;
    int r = sql_begin(store, error);
    if (r >= 0 && has_trials)
        r = replace_trials(store, update, error);
    if (r >= 0)
        r = add_runs(store, update, error);
    if (r >= 0 && has_trials && update->keep_trials > 0)
        r = prune_trials(store, update, error);
    if (r >= 0 && update->charged_device)
        r = charge(store, update, error);
    if (r >= 0)
        r = write_job(store, job, error);
    r = sql_end(store, r, error);
    if (r < 0)
        job->runs.n = runs_before;
    return r;
}

int store_get_job(Store *store, uint64_t id, Job *ret, Error *error) {
    int r = sql_document(store, "SELECT document FROM jobs WHERE id = ?", VALUES(NUMBER(id)),
                         &Job_schema, ret, error);
    if (r == 0)
        return fail(error, ESRCH, "there is no job %ju; see tunectl jobs", (uintmax_t)id);
    return MIN(r, 0);
}

static int collect_job(Row row, void *userdata, Error *error) {
    Job *job = LIST_APPEND(((JobsReply *)userdata)->jobs);
    return job ? row_document(row, 0, &Job_schema, job, error) : fail_memory(error);
}

int store_list_jobs(Store *store, Page page, JobsReply *ret, Error *error) {
    size_t limit = page.limit ?: DEFAULT_PAGE;
    int r = sql_query(store, "SELECT document FROM jobs WHERE id < ? ORDER BY id DESC LIMIT ?",
                      VALUES(NUMBER(page.before ?: INT64_MAX), NUMBER(limit + 1)), collect_job, ret,
                      error);
    if (r < 0) {
        JobsReply_clear(ret);
    } else if (ret->jobs.n > limit) {
        /* The extra job only shows that there is another page. */
        Job_clear(&ret->jobs.items[limit]);
        ret->jobs.n = limit;
        ret->next = ret->jobs.items[limit - 1].id;
    }
    return MIN(r, 0);
}

typedef struct Visit {
    int (*visit)(void *, Job *, JobSpec *, Error *);
    void *userdata;
} Visit;

static int visit_job(Row row, void *userdata, Error *error) {
    const Visit *visit = userdata;
    SCOPED(Job) job = {0};
    SCOPED(JobSpec) spec = {0};
    int r = row_document(row, 0, &Job_schema, &job, error);
    if (r == 0)
        r = row_document(row, 1, &JobSpec_schema, &spec, error);
    if (r < 0)
        return r;
    return visit->visit(visit->userdata, &job, &spec, error);
}

int store_each_open_job(Store *store, int (*visit)(void *, Job *, JobSpec *, Error *),
                        void *userdata, Error *error) {
    int r = sql_query(
        store, "SELECT document, spec FROM jobs WHERE state IN ('queued', 'running') ORDER BY id",
        NULL, visit_job, &(Visit){.visit = visit, .userdata = userdata}, error);
    return MIN(r, 0);
}

typedef struct TrialSlice {
    TrialList trials;
    uint64_t last_id;
} TrialSlice;

static int collect_trial(Row row, void *userdata, Error *error) {
    TrialSlice *slice = userdata;
    StoredSetting stored = {0};
    int r = row_document(row, 2, &StoredSetting_schema, &stored, error);
    if (r < 0)
        return r;
    Trial *trial = LIST_APPEND(slice->trials);
    if (!trial)
        return fail_memory(error);
    *trial = (Trial){
        .phase = enum_from_name(phase_names, row_text(row, 0)),
        .direction = enum_from_name(direction_names, row_text(row, 1)),
        .setting = stored.setting,
        .bytes = row_number(row, 3),
        .start_usec = row_number(row, 4),
        .duration_usec = row_number(row, 5),
        .warm_bytes = row_number(row, 6),
        .warm_usec = row_number(row, 7),
    };
    TEXT_SET(trial->error, row_text(row, 8));
    slice->last_id = row_number(row, 9);
    return 0;
}

int store_list_trials(Store *store, uint64_t job, size_t limit, uint64_t *cursor, TrialList *ret,
                      Error *error) {
    TrialSlice slice = {.last_id = *cursor};
    int r = sql_query(store,
                      "SELECT phase, direction, document, bytes, start_usec, duration_usec, "
                      "warm_bytes, warm_usec, error, trials.id "
                      "FROM trials JOIN settings ON settings.id = setting "
                      "WHERE job = ? AND trials.id > ? ORDER BY trials.id LIMIT ?",
                      VALUES(NUMBER(job), NUMBER(*cursor), NUMBER(limit)), collect_trial, &slice,
                      error);
    if (r < 0) {
        free(slice.trials.items);
        return r;
    }
    *ret = slice.trials;
    *cursor = slice.last_id;
    return 0;
}

int store_charged_today(Store *store, const char *device_id, uint64_t *ret_bytes, Error *error) {
    int64_t bytes = 0;
    /* Entries from the future count too: a clock that was set back must not lift the cap. */
    int r = sql_number(
        store, "SELECT sum(bytes) FROM unattended_writes WHERE device = ? AND at > ?",
        VALUES(STRING(device_id), NUMBER(less_by(unix_time(), DAY / SEC))), &bytes, error);
    *ret_bytes = (uint64_t)bytes;
    return MIN(r, 0);
}
