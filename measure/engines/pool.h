/* Timed transfers by the clients of a job. Each client has a scratch file, a buffer and threads. */
#pragma once

#include "measure/engines/slice.h"

enum { MAX_CLIENTS = MAX_PATHS * MAX_RANKS };

typedef struct PoolSpec {
    Engine engine;
    const int *directory_fds;
    uint32_t n_directories, ranks; /* Client i is in directory i / ranks. */
    uint64_t file_bytes;
    /* 0 for as large as the file. With a smaller buffer, the fill and the reads cover at most this
     * much, and each later sequential write goes on where the last ended, round the whole file. */
    uint64_t buffer_bytes;
    /* The deepest queue that a client's n-th thread will need. Closing a queue is slow, so each
     * thread keeps one for all trials. */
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

/* A client's buffer. It is laid out as the filled part of its file is. */
char *pool_buffer(const Pool *pool, uint32_t client);

/* Ends the fill: flushes the files, and locks the buffers where that is allowed. */
int pool_flush(Pool *pool, Error *error);

/* As OpenWorkload.defragment. */
void pool_defragment(Pool *pool);
bool pool_is_locked(const Pool *pool);

/* One client's part in the last trial. */
typedef struct Share {
    uint64_t bytes, usec;
    uint64_t busiest_cpu_usec; /* Of any one of its threads. */
} Share;
Share pool_share(const Pool *pool, uint32_t client);

/* The mean number of requests that a thread had in the kernel during the last trial, to hold
 * against its queue depth. It is far lower where submission blocks. 0 unless the pool times
 * requests. */
double pool_depth_reached(const Pool *pool);

/* Adds the latencies of the last trial, if the pool times requests. */
void pool_latency(const Pool *pool, Histogram *into);
