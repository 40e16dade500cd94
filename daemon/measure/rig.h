/* The clients of a job, each with a scratch file, a buffer and threads, and their timed transfers.
 */
#pragma once

#include "daemon/measure/stream.h"

enum { MAX_CLIENTS = MAX_PATHS * MAX_RANKS };

typedef struct RigSpec {
    Engine engine;
    const int *directory_fds;
    uint32_t n_directories, ranks; /* Client i is in directory i / ranks. */
    uint64_t file_bytes;
    /* The deepest queue that a client's n-th thread will need. Queues are slow to close, so they
     * last. */
    uint32_t depths[MAX_THREADS];
    uint64_t seed;
    bool times_requests;
} RigSpec;

typedef struct Rig Rig;

int rig_open(const RigSpec *spec, Rig **ret, Error *error);
void rig_free(Rig *rig);
DEFINE_CLEANUP(Rig *, rig_free)

uint32_t rig_alignment(const Rig *rig);

/* As Bench.run, on CLOCK_MONOTONIC. */
int rig_run(Rig *rig, Trial *trial, Pattern pattern, uint64_t deadline_usec, Error *error);

/* Ends the fill: flushes the files, and locks the buffers where that is allowed. */
int rig_flush(Rig *rig, Error *error);
bool rig_is_locked(const Rig *rig);

/* One client's part in the last trial. */
typedef struct Share {
    uint64_t bytes, usec;
    uint64_t busiest_cpu_usec; /* Of any one of its threads. */
} Share;
Share rig_share(const Rig *rig, uint32_t client);

/* Adds the latencies of the last trial, if the rig times requests. */
void rig_latency(const Rig *rig, Histogram *into);
