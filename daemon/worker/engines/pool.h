/* The clients of a job, each with a scratch file, a buffer and threads, and their timed transfers.
 */
#pragma once

#include "daemon/worker/engines/slice.h"

enum { MAX_CLIENTS = MAX_PATHS * MAX_RANKS };

typedef struct PoolSpec {
    Engine engine;
    const int *directory_fds;
    uint32_t n_directories, ranks; /* Client i is in directory i / ranks. */
    uint64_t file_bytes;
    /* The deepest queue that a client's n-th thread will need. Queues are slow to close, so they
     * last. */
    uint32_t depths[MAX_THREADS];
    uint64_t seed;
    bool times_requests;
} PoolSpec;

typedef struct Pool Pool;

int pool_open(const PoolSpec *spec, Pool **ret, Error *error);
void pool_free(Pool *pool);
DEFINE_CLEANUP(Pool *, pool_free)

const PoolSpec *pool_spec(const Pool *pool);
uint32_t pool_alignment(const Pool *pool);

/* Runs the trial as its direction, setting and bytes say, and fills in the rest. At the deadline it
 * sends no more requests. Until the flush, a trial appends to the files. A setting that fails sets
 * the trial's error; a negative return means that the pool is beyond use. */
int pool_run(Pool *pool, Trial *trial, Pattern pattern, uint64_t deadline_usec, Error *error);

/* Ends the fill: flushes the files, and locks the buffers where that is allowed. */
int pool_flush(Pool *pool, Error *error);
bool pool_is_locked(const Pool *pool);

/* One client's part in the last trial. */
typedef struct Share {
    uint64_t bytes, usec;
    uint64_t busiest_cpu_usec; /* Of any one of its threads. */
} Share;
Share pool_share(const Pool *pool, uint32_t client);

/* Adds the latencies of the last trial, if the pool times requests. */
void pool_latency(const Pool *pool, Histogram *into);
