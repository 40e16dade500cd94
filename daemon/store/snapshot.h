/* Every device's present results, in memory, so that a query needs no disk. A write reads back only
 * what it changed, so its cost does not grow with the number of results. */
#pragma once

#include <sys/queue.h>

#include "daemon/store/store.h"

/* The present result for one workload and variant. */
typedef struct Answer {
    TAILQ_ENTRY(Answer) link;
    Result result;
} Answer;

typedef struct DeviceResults {
    TAILQ_ENTRY(DeviceResults) link;
    char *id;
    StringList later_ids;
    Device latest; /* As its latest run found it. */
    uint64_t last_run;
    TAILQ_HEAD(, Answer) answers;
    StudyList studies; /* One for each kind. */
    Sustained sustained;
    bool recovered; /* Its latest check failed, but a later sweep shows that it works again. */
} DeviceResults;

/* It cannot be copied or moved. */
typedef struct Snapshot {
    TAILQ_HEAD(, DeviceResults) devices;
    uint64_t last_run; /* The next run to be stored gets the id after this. */
} Snapshot;

/* The devices that changed, each with only those answers that did. */
typedef struct SnapshotChanges {
    Snapshot changed;
    LIST(uint64_t) outdated_runs; /* They were answers, and are now none or are among the above. */
} SnapshotChanges;

/* Reads everything, and has the store note its changes from now on. */
void snapshot_load(Store *store, Snapshot *snapshot);

/* Takes the changes that the store has noted. */
void snapshot_read_changes(Store *store, SnapshotChanges *changes);
void snapshot_changes_clear(SnapshotChanges *changes);

/* Moves the changes in. It allocates nothing, so it cannot fail after their commit. */
void snapshot_apply(Snapshot *snapshot, SnapshotChanges *changes);

/* For a device that was never measured, the results are empty and have no id. */
const DeviceResults *snapshot_find_device(const Snapshot *snapshot, const char *id);

/* The same, and it also knows an array that was made again and has no run under its new id. */
const DeviceResults *snapshot_recognise(const Snapshot *snapshot, const Device *device);

/* These give NULL if there is none. */
const Result *device_find_answer(const DeviceResults *device, const Workload *workload,
                                 const char *variant);
const Study *device_find_study(const DeviceResults *device, const char *kind);
