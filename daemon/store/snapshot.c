#include "daemon/store/snapshot.h"

#include "daemon/store/sql.h"

/* Triggers see every statement, and what they noted is rolled back with it. */
#define NOTE(name, event, statements) \
    "CREATE TEMP TRIGGER " name " AFTER " event " BEGIN " statements " END;"
#define NOTE_DEVICE(id) "INSERT INTO changed_devices VALUES (" id ");"
#define NOTE_ANSWER(row) \
    NOTE_DEVICE(row ".device") "INSERT INTO changed_answers VALUES (" row ".run);"

/* clang-format off */
static const char note_changes[] =
    "PRAGMA temp_store = MEMORY;"
    "CREATE TEMP TABLE changed_devices (id TEXT);"
    "CREATE TEMP TABLE changed_answers (run INTEGER);"
    NOTE("run_added", "INSERT ON runs", NOTE_DEVICE("new.device"))
    NOTE("run_deleted", "DELETE ON runs", NOTE_DEVICE("old.device"))
    NOTE("id_added", "INSERT ON later_ids", NOTE_DEVICE("new.device"))
    NOTE("answer_added", "INSERT ON answers", NOTE_ANSWER("new"))
    NOTE("answer_changed", "UPDATE ON answers", NOTE_ANSWER("old") NOTE_ANSWER("new"))
    NOTE("answer_deleted", "DELETE ON answers", NOTE_ANSWER("old"));
/* clang-format on */

static DeviceResults *find_by_first_id(const Snapshot *snapshot, const char *id) {
    DeviceResults *device;
    TAILQ_FOREACH(device, &snapshot->devices, link)
        if (streq(device->id, id))
            return device;
    return NULL;
}

#define SELECT_ANSWERS \
    "SELECT device, pinned, document FROM answers JOIN recommendations USING (run) "

static int load_answer(Row row, void *snapshot, Error *error) {
    DeviceResults *device = find_by_first_id(snapshot, row_text(row, 0));
    if (!device)
        return fail(error, EIO, "the database %s is damaged (a result has no device). " RECOVER,
                    row.store->path);
    Answer *answer = calloc(1, sizeof *answer);
    if (!answer)
        return fail_memory(error);
    TAILQ_INSERT_TAIL(&device->answers, answer, link);
    int r = row_document(row, 2, &Result_schema, &answer->result, error);
    answer->result.pinned = row_number(row, 1);
    return r;
}

static int load_study(Row row, void *userdata, Error *error) {
    DeviceResults *device = userdata;
    const char *kind = row_text(row, 0);
    if (!kind[0] || streq(kind, KIND_SWEEP))
        return 0;
    Study *study = LIST_APPEND(device->studies);
    if (!study)
        return fail_memory(error);
    return store_find_study(row.store, device->id, kind, study, error);
}

static int load_recovery(Store *store, DeviceResults *device, Error *error) {
    const Study *check = device_find_study(device, KIND_CHECK);
    if (!check || check->check.verdict != CHECK_FAILED)
        return 0;
    int64_t sweeps = 0;
    int r =
        sql_number(store,
                   "SELECT count(*) FROM runs WHERE device = ? AND id > ? AND kind = '" KIND_SWEEP
                   "' AND job IS NOT NULL",
                   VALUES(STRING(device->id), NUMBER(check->run)), &sweeps, error);
    device->recovered = sweeps > 0;
    return r;
}

static int load_later_id(Row row, void *list, Error *error) {
    return string_list_add(list, row_text(row, 0)) < 0 ? fail_memory(error) : 0;
}

static int load_device(Row row, void *userdata, Error *error) {
    /* Steps through the index from one kind to the next, where DISTINCT would read every run. */
    static const char list_kinds[] =
        "WITH RECURSIVE kinds(name) AS (SELECT '' UNION ALL "
        "SELECT (SELECT min(kind) FROM runs WHERE device = ? AND kind > name) "
        "FROM kinds WHERE name IS NOT NULL) SELECT name FROM kinds";
    Snapshot *snapshot = userdata;
    DeviceResults *device = calloc(1, sizeof *device);
    if (!device)
        return fail_memory(error);
    TAILQ_INIT(&device->answers);
    TAILQ_INSERT_TAIL(&snapshot->devices, device, link);
    device->last_run = row_number(row, 2);
    device->id = strdup(row_text(row, 0));
    if (!device->id)
        return fail_memory(error);

    int r = row_document(row, 1, &Device_schema, &device->latest, error);
    if (r >= 0)
        r = sql_query(row.store, "SELECT id FROM later_ids WHERE device = ?",
                      VALUES(STRING(device->id)), load_later_id, &device->later_ids, error);
    if (r >= 0)
        r = sql_query(row.store, list_kinds, VALUES(STRING(device->id)), load_study, device, error);
    if (r >= 0)
        r = load_recovery(row.store, device, error);
    if (r >= 0)
        r = store_find_sustained(row.store, device->id, &device->sustained, error);
    return r;
}

static int load(Store *store, const char *devices, const char *answers, Snapshot *snapshot,
                Error *error) {
    TAILQ_INIT(&snapshot->devices);
    int r = sql_query(store, devices, NULL, load_device, snapshot, error);
    if (r >= 0)
        r = sql_query(store, answers, NULL, load_answer, snapshot, error);
    return r < 0 ? r : sql_last_id(store, "runs", &snapshot->last_run, error);
}

int snapshot_load(Store *store, Snapshot *snapshot, Error *error) {
    if (sqlite3_exec(store->db, note_changes, NULL, NULL, NULL) != SQLITE_OK)
        return sql_fail(store, error);
    return load(store, SELECT_DEVICES, SELECT_ANSWERS, snapshot, error);
}

static int load_outdated_run(Row row, void *userdata, Error *error) {
    uint64_t *run = LIST_APPEND(((SnapshotChanges *)userdata)->outdated_runs);
    if (!run)
        return fail_memory(error);
    *run = row_number(row, 0);
    return 0;
}

int snapshot_read_changes(Store *store, SnapshotChanges *changes, Error *error) {
    int r = load(store, SELECT_DEVICES "WHERE id IN changed_devices",
                 SELECT_ANSWERS "WHERE run IN changed_answers", &changes->changed, error);
    if (r >= 0)
        r = sql_query(store, "SELECT DISTINCT run FROM changed_answers ORDER BY run", NULL,
                      load_outdated_run, changes, error);
    if (r >= 0)
        r = sql_run(store, "DELETE FROM changed_devices", NULL, error);
    if (r >= 0)
        r = sql_run(store, "DELETE FROM changed_answers", NULL, error);
    return r;
}

static void remove_answer(DeviceResults *device, Answer *answer) {
    TAILQ_REMOVE(&device->answers, answer, link);
    Result_clear(&answer->result);
    free(answer);
}

static void remove_device(Snapshot *snapshot, DeviceResults *device) {
    TAILQ_REMOVE(&snapshot->devices, device, link);
    for (Answer *answer = TAILQ_FIRST(&device->answers), *next; answer; answer = next) {
        next = TAILQ_NEXT(answer, link);
        remove_answer(device, answer);
    }
    FOR_EACH(study, device->studies)
        Study_clear(study);
    free(device->studies.items);
    free(device->id);
    string_list_clear(&device->later_ids);
    free(device);
}

void snapshot_clear(Snapshot *snapshot) {
    for (DeviceResults *device = TAILQ_FIRST(&snapshot->devices), *next; device; device = next) {
        next = TAILQ_NEXT(device, link);
        remove_device(snapshot, device);
    }
}

void snapshot_changes_clear(SnapshotChanges *changes) {
    snapshot_clear(&changes->changed);
    free(changes->outdated_runs.items);
    *changes = (SnapshotChanges){0};
}

static int compare_runs(const void *a, const void *b) {
    uint64_t left = *(const uint64_t *)a;
    uint64_t right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

static void drop_outdated(DeviceResults *device, const SnapshotChanges *changes) {
    if (changes->outdated_runs.n == 0)
        return;
    for (Answer *answer = TAILQ_FIRST(&device->answers), *next; answer; answer = next) {
        next = TAILQ_NEXT(answer, link);
        if (bsearch(&answer->result.run, changes->outdated_runs.items, changes->outdated_runs.n,
                    sizeof(uint64_t), compare_runs))
            remove_answer(device, answer);
    }
}

void snapshot_apply(Snapshot *snapshot, SnapshotChanges *changes) {
    while (!TAILQ_EMPTY(&changes->changed.devices)) {
        DeviceResults *device = TAILQ_FIRST(&changes->changed.devices);
        TAILQ_REMOVE(&changes->changed.devices, device, link);
        DeviceResults *old = find_by_first_id(snapshot, device->id);
        if (old) {
            drop_outdated(old, changes);
            TAILQ_CONCAT(&device->answers, &old->answers, link);
            remove_device(snapshot, old);
        }
        TAILQ_INSERT_TAIL(&snapshot->devices, device, link);
    }
    snapshot->last_run = changes->changed.last_run;
}

const DeviceResults *snapshot_find_device(const Snapshot *snapshot, const char *id) {
    static const DeviceResults none;
    FOR_EACH_DEVICE(device, snapshot)
        if (streq(device->id, id) || string_list_has(&device->later_ids, id))
            return device;
    return &none;
}

const DeviceResults *snapshot_recognise(const Snapshot *snapshot, const Device *device) {
    const DeviceResults *found = snapshot_find_device(snapshot, device->id);
    if (found->id)
        return found;
    /* An array that was made again continues the one that was measured last. */
    FOR_EACH_DEVICE(known, snapshot)
        if (known->last_run >= found->last_run && device_is_same_array(&known->latest, device))
            found = known;
    return found;
}

const Result *device_find_answer(const DeviceResults *device, const Workload *workload,
                                 const char *variant) {
    FOR_EACH_ANSWER(answer, device)
        if (workload_equal(&answer->result.workload, workload) &&
            streq(result_variant(&answer->result), variant))
            return &answer->result;
    return NULL;
}

const Study *device_find_study(const DeviceResults *device, const char *kind) {
    FOR_EACH(study, device->studies)
        if (streq(study->kind, kind))
            return study;
    return NULL;
}
