/* Every device's present results, in memory, so that a query needs no disk. */
#pragma once

#include "daemon/store/store.h"

typedef struct DeviceResults {
    char *id;
    StringList later_ids;
    Device latest;                /* As its latest run found it. */
    LIST(Recommendation) answers; /* One for each workload, newest first. */
    LIST(Study) studies;          /* One for each kind. */
    Sustained sustained;
    bool recovered; /* Its latest check failed, but a later sweep shows that it works again. */
} DeviceResults;

typedef struct Snapshot {
    LIST(DeviceResults) devices;
    uint64_t last_run; /* The next run to be stored gets the id after this. */
} Snapshot;

int snapshot_load(Store *store, Snapshot *ret, Error *error);
void snapshot_clear(Snapshot *snapshot);

/* For a device that was never measured, the results are empty and have no id. */
const DeviceResults *snapshot_find_device(const Snapshot *snapshot, const char *id);

/* The same, and it also knows an array that was made again and has no run under its new id. */
const DeviceResults *snapshot_recognise(const Snapshot *snapshot, const Device *device);

/* These give NULL if there is none. */
const Recommendation *device_find_answer(const DeviceResults *device, const Workload *workload);
const Study *device_find_study(const DeviceResults *device, const char *kind);
