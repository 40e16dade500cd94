/* One thread's share of a transfer: the I/O loop. */
#pragma once

#include <stdatomic.h>

#include "base/random.h"
#include "daemon/measure/engine.h"

typedef enum Pattern { PATTERN_SEQUENTIAL, PATTERN_RANDOM } Pattern;

/* Notes when the streams of a transfer have, between them, completed their first window. */
typedef struct WarmUp {
    uint64_t window_bytes;
    atomic_uint_fast64_t completed_bytes;
    uint64_t bytes, at_usec;
} WarmUp;

typedef struct Stream {
    Direction direction;
    Pattern pattern;
    Setting setting;
    char *buffer; /* Laid out as the file is. */
    uint64_t slice_offset, slice_bytes;
    uint64_t cursor, bytes; /* From here in the slice, going round as often as it takes. */
    uint64_t deadline_usec;
    WarmUp *warm_up;
    Random random;

    Harvest harvest;
    uint64_t end_usec;
    uint64_t blind_usec; /* Spent submitting during the warm-up, when it saw no completions. */
} Stream;

/* Returns with nothing in flight, unless it fails. A failed request is in the harvest instead. */
int stream_run(Stream *stream, const EngineOps *engine, Queue *queue);
