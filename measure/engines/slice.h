/* One thread's share of a transfer: the I/O loop. */
#pragma once

#include <stdatomic.h>

#include "base/random.h"
#include "measure/engines/engine.h"

typedef enum Pattern { PATTERN_SEQUENTIAL, PATTERN_RANDOM } Pattern;

/* Notes when the slices of a transfer have, between them, completed their first window. */
typedef struct WarmUp {
    uint64_t window_bytes;
    atomic_uint_fast64_t completed_bytes;
    uint64_t bytes, at_usec;
} WarmUp;

/* How full the queue was while there were requests to send. The ratio of the two is the mean number
 * in flight, which falls short of the queue depth where submission blocks. */
typedef struct Occupancy {
    double request_usec, usec;
} Occupancy;

/* Spreads sequential requests over a file that is larger than the buffer: each time that the cursor
 * wraps, they move on to the next of `count` parts of the file. All zeros is for no such parts. */
typedef struct Laps {
    uint64_t count, size_bytes, current;
} Laps;

typedef struct Slice {
    Direction direction;
    Pattern pattern;
    Aio setting;
    char *buffer;                /* Laid out as the file is. */
    uint64_t offset, size_bytes; /* The slice's part of the file. */
    uint64_t cursor;             /* Of the next sequential request in the slice. It wraps round. */
    uint64_t bytes;              /* Still to be requested. */
    Laps laps;
    uint64_t shift_bytes; /* Sequential requests lie this much further on in the file than in the
                             buffer. */
    uint64_t deadline_usec;
    WarmUp *warm_up;
    Random random;

    Completions completions;
    uint64_t end_usec;
    uint64_t blind_usec; /* Spent submitting during the warm-up, when it saw no completions. */
    Occupancy occupancy; /* Kept only if the completions have a latency histogram. */
} Slice;

/* Returns with nothing in flight, unless the queue itself fails. The error of a failed request is
 * in the completions. */
int slice_run(Slice *slice, const EngineOps *engine, Queue *queue);
