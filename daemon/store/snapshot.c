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
    FOR_EACH_LINKED(device, &snapshot->devices)
        if (streq(device->id, id))
            return device;
    return NULL;
}

static void load_answer(Row row, Snapshot *snapshot) {
    DeviceResults *device = find_by_first_id(snapshot, row_text(row, 0));
    if (!device) {
        store_fail(row.store, EIO, "the database %s is damaged (a result has no device). " RECOVER,
                   row.store->path);
        return;
    }
    Answer *answer = store_allocated(row.store, calloc(1, sizeof *answer));
    if (!answer)
        return;
    TAILQ_INSERT_TAIL(&device->answers, answer, link);
    row_document(row, 2, &Result_schema, &answer->result);
    answer->result.pinned = row_number(row, 1);
}

/* A run that has an owner is that user's word on their program, and no verdict on the drive. */
#define HAS_NO_OWNER "instr(ifnull(workload, ''), '" OWNER_MARK "') = 0"

/* The latest of each kind; a disturbed one only if all are. */
static void load_studies(Store *store, DeviceResults *device) {
    /* Steps through the index from one kind to the next, where DISTINCT would read every run. */
    static const char text[] =
        "WITH RECURSIVE kinds(name) AS (SELECT '' UNION ALL "
        "SELECT (SELECT min(kind) FROM runs WHERE device = ?1 AND kind > name) "
        "FROM kinds WHERE name IS NOT NULL) "
        "SELECT document FROM kinds CROSS JOIN studies ON run = (SELECT id FROM runs "
        "WHERE device = ?1 AND kind = name AND " HAS_NO_OWNER
        " ORDER BY disturbed, id DESC LIMIT 1) "
        "WHERE name != '" KIND_SWEEP "'";
    Row row = sql_query(store, text, VALUES(STRING(device->id)));
    while (sql_next(row))
        row_document(row, 0, &Study_schema, store_allocated(store, LIST_APPEND(device->studies)));

    const Study *check = device_find_study(device, KIND_CHECK);
    if (check && check->check.verdict == CHECK_FAILED)
        device->recovered =
            sql_number(store,
                       "SELECT count(*) FROM runs WHERE device = ? AND id > ? "
                       "AND kind = '" KIND_SWEEP "' AND job IS NOT NULL AND " HAS_NO_OWNER,
                       VALUES(STRING(device->id), NUMBER(check->run))) > 0;
}

static void load_device(Row row, Snapshot *snapshot) {
    Store *store = row.store;
    DeviceResults *device = store_allocated(store, calloc(1, sizeof *device));
    if (!device)
        return;
    TAILQ_INIT(&device->answers);
    TAILQ_INSERT_TAIL(&snapshot->devices, device, link);
    device->id = store_allocated(store, strdup(row_text(row, 0)));
    row_document(row, 1, &Device_schema, &device->latest);
    device->last_run = row_number(row, 2);
    device->sustained = store_find_sustained(store, device->id);
    load_studies(store, device);

    Row later =
        sql_query(store, "SELECT id FROM later_ids WHERE device = ?", VALUES(STRING(device->id)));
    while (sql_next(later))
        store_check_memory(store, string_list_add(&device->later_ids, row_text(later, 0)));
}

#define SELECT_ANSWERS \
    "SELECT device, pinned, document FROM answers JOIN recommendations USING (run) "

static void load(Store *store, const char *devices, const char *answers, Snapshot *snapshot) {
    TAILQ_INIT(&snapshot->devices);
    Row row = sql_query(store, devices, NULL);
    while (sql_next(row))
        load_device(row, snapshot);
    row = sql_query(store, answers, NULL);
    while (sql_next(row))
        load_answer(row, snapshot);
    snapshot->last_run = sql_last_id(store, "runs");
}

void snapshot_load(Store *store, Snapshot *snapshot) {
    sql_script(store, note_changes);
    load(store, SELECT_DEVICES, SELECT_ANSWERS, snapshot);
}

void snapshot_read_changes(Store *store, SnapshotChanges *changes) {
    load(store, SELECT_DEVICES "WHERE id IN changed_devices",
         SELECT_ANSWERS "WHERE run IN changed_answers", &changes->changed);
    Row row = sql_query(store, "SELECT DISTINCT run FROM changed_answers ORDER BY run", NULL);
    while (sql_next(row))
        store_check_memory(store, LIST_PUSH(changes->outdated_runs, row_number(row, 0)));
    sql_run(store, "DELETE FROM changed_devices", NULL);
    sql_run(store, "DELETE FROM changed_answers", NULL);
}

static void remove_answer(DeviceResults *device, Answer *answer) {
    TAILQ_REMOVE(&device->answers, answer, link);
    Result_clear(&answer->result);
    free(answer);
}

static void remove_device(Snapshot *snapshot, DeviceResults *device) {
    TAILQ_REMOVE(&snapshot->devices, device, link);
    FOR_EACH_LINKED(answer, &device->answers)
        remove_answer(device, answer);
    StudyList_clear(&device->studies);
    free(device->id);
    string_list_clear(&device->later_ids);
    free(device);
}

void snapshot_changes_clear(SnapshotChanges *changes) {
    FOR_EACH_LINKED(device, &changes->changed.devices)
        remove_device(&changes->changed, device);
    free(changes->outdated_runs.items);
}

static int compare_runs(const void *a, const void *b) {
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void drop_outdated(DeviceResults *device, const SnapshotChanges *changes) {
    if (changes->outdated_runs.n == 0)
        return;
    FOR_EACH_LINKED(answer, &device->answers) {
        if (bsearch(&answer->result.run, changes->outdated_runs.items, changes->outdated_runs.n,
                    sizeof(uint64_t), compare_runs))
            remove_answer(device, answer);
    }
}

void snapshot_apply(Snapshot *snapshot, SnapshotChanges *changes) {
    FOR_EACH_LINKED(device, &changes->changed.devices) {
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
    FOR_EACH_LINKED(device, &snapshot->devices)
        if (streq(device->id, id) || string_list_has(&device->later_ids, id))
            return device;
    return &none;
}

const DeviceResults *snapshot_recognise(const Snapshot *snapshot, const Device *device) {
    const DeviceResults *found = snapshot_find_device(snapshot, device->id);
    if (found->id)
        return found;
    /* An array that was made again continues the one that was measured last. */
    FOR_EACH_LINKED(known, &snapshot->devices)
        if (known->last_run >= found->last_run && device_is_same_array(&known->latest, device))
            found = known;
    return found;
}

const Result *device_find_answer(const DeviceResults *device, const Workload *workload,
                                 const char *variant) {
    FOR_EACH_LINKED(answer, &device->answers)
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
