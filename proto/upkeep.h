/* The requests that keep a host's mounts tuned and checked. Either may carry another host's export.
 * org.aiotune.tuner.varlink documents each field. */
#pragma once

#include "model/export.h"

#define MIN_CHECK_TIMEOUT_USEC (750 * MSEC)

typedef struct MountJob {
    char name[NAME_SIZE];
    TrainingJob training;
} MountJob;

typedef struct MountSeed {
    char name[NAME_SIZE];
    Export export;
} MountSeed;

typedef struct AutotuneRequest {
    StringList names;
    LIST(MountJob) jobs;
    LIST(MountSeed) seeds;
    bool unless_held, force;
    char label[LABEL_SIZE];
} AutotuneRequest;

typedef struct CheckRequest {
    char *path;
    WorkloadOptions workload;
    bool accept;
    uint64_t timeout_usec;
    Export against;
    char label[LABEL_SIZE];
} CheckRequest;

DECLARE_SCHEMA(AutotuneRequest)
DECLARE_SCHEMA(CheckRequest)
