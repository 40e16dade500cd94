/* Moves files as DeepSpeed's aio handles do. Each rank has a handle for reads and one for writes.
 * A handle cuts a file into a slice for each of its threads, and a thread drains its queue before
 * it starts on the next file. The files are stretches of the rank's scratch file. */
#pragma once

#include "measure/engines/scratch.h"
#include "model/result.h"

typedef struct HandlesSpec {
    const Scratch *scratch; /* One for each rank. They are borrowed. */
    uint32_t ranks;
    uint64_t scratch_bytes;
    /* The deepest queue that a handle's n-th thread will need. */
    uint32_t depths[MAX_THREADS];
    uint64_t seed;
} HandlesSpec;

typedef struct Handles Handles;

int handles_open(const HandlesSpec *spec, Handles **ret, Error *error);
void handles_free(Handles *handles);

/* As OpenWorkload.defragment. */
void handles_defragment(Handles *handles);

/* What each rank gives one handle before it waits: `files` files in a row, from `offset`. */
typedef struct FileBatch {
    uint64_t offset, file_bytes;
    uint32_t files;
    uint32_t ranks;       /* The first so many take part. */
    uint64_t shift_bytes; /* As in Slice. */

    /* The outcome, for all ranks. By warm_usec, a first queue's worth of warm_bytes was done; both
     * are 0 where that could not be timed. */
    uint64_t bytes, usec;
    uint64_t warm_bytes, warm_usec;
    uint64_t first_file_usec; /* By then every thread had finished its first slice. */
    bool cut_short;           /* By the deadline. */
} FileBatch;

static inline uint64_t files_span_bytes(uint32_t files, uint64_t file_bytes) {
    return files * roundup(file_bytes, 4 * KIB);
}

/* Runs the batch of each direction that has files, all at once. It stops early at the deadline.
 * After a failure, another setting may still be run. */
int handles_run(Handles *handles, Aio setting, FileBatch batches[DIRECTION_END],
                uint64_t deadline_usec, Error *error);
