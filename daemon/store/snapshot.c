#include "daemon/store/snapshot.h"

#include "daemon/store/sql.h"

static int load_answers(Store *store, DeviceResults *device, Error *error) {
    AnswerList listed = {0};
    int r = store_list_answers(store, device->id, &listed, error);
    for (size_t i = 0; r == 0 && i < listed.n; i++) {
        Recommendation *answer = LIST_APPEND(device->answers);
        r = answer ? store_get_recommendation(store, listed.items[i].run, answer, error)
                   : fail_memory(error);
        if (r == 0)
            answer->pinned = listed.items[i].pinned;
    }
    free(listed.items);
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
    if (!check || !check->check.failure[0])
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
    DeviceResults *device = LIST_APPEND(snapshot->devices);
    if (!device)
        return fail_memory(error);
    device->id = strdup(row_text(row, 0));
    if (!device->id)
        return fail_memory(error);

    int r = row_document(row, 1, &Device_schema, &device->latest, error);
    if (r >= 0)
        r = sql_query(row.store, "SELECT id FROM later_ids WHERE device = ?",
                      VALUES(STRING(device->id)), load_later_id, &device->later_ids, error);
    if (r >= 0)
        r = load_answers(row.store, device, error);
    if (r >= 0)
        r = sql_query(row.store, list_kinds, VALUES(STRING(device->id)), load_study, device, error);
    if (r >= 0)
        r = load_recovery(row.store, device, error);
    if (r >= 0)
        r = store_find_sustained(row.store, device->id, &device->sustained, error);
    return r;
}

int snapshot_load(Store *store, Snapshot *ret, Error *error) {
    CLEANUP(snapshot_clear) Snapshot snapshot = {0};
    int r = sql_query(store, SELECT_DEVICES, NULL, load_device, &snapshot, error);
    if (r >= 0)
        r = sql_last_id(store, "runs", &snapshot.last_run, error);
    if (r < 0)
        return r;
    *ret = snapshot;
    snapshot = (Snapshot){0};
    return 0;
}

void snapshot_clear(Snapshot *snapshot) {
    FOR_EACH(device, snapshot->devices) {
        FOR_EACH(answer, device->answers)
            Recommendation_clear(answer);
        FOR_EACH(study, device->studies)
            Study_clear(study);
        free(device->answers.items);
        free(device->studies.items);
        free(device->id);
        string_list_clear(&device->later_ids);
    }
    free(snapshot->devices.items);
    *snapshot = (Snapshot){0};
}

const DeviceResults *snapshot_find_device(const Snapshot *snapshot, const char *id) {
    static const DeviceResults none;
    FOR_EACH(device, snapshot->devices)
        if (streq(device->id, id) || string_list_has(&device->later_ids, id))
            return device;
    return &none;
}

const DeviceResults *snapshot_recognise(const Snapshot *snapshot, const Device *device) {
    const DeviceResults *by_id = snapshot_find_device(snapshot, device->id);
    if (by_id->id)
        return by_id;
    FOR_EACH(known, snapshot->devices)
        if (device_is_same_array(&known->latest, device))
            return known;
    return by_id;
}

const Recommendation *device_find_answer(const DeviceResults *device, const Workload *workload) {
    FOR_EACH(answer, device->answers)
        if (workload_equal(&answer->workload, workload))
            return answer;
    return NULL;
}

const Study *device_find_study(const DeviceResults *device, const char *kind) {
    FOR_EACH(study, device->studies)
        if (streq(study->kind, kind))
            return study;
    return NULL;
}
