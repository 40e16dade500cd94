/* One thread's share of a transfer: the I/O loop. */
#pragma once

#include <stdatomic.h>

#include "base/random.h"
#include "daemon/worker/engines/engine.h"

typedef enum Pattern { PATTERN_SEQUENTIAL, PATTERN_RANDOM } Pattern;

/* Notes when the slices of a transfer have, between them, completed their first window. */
typedef struct WarmUp {
    uint64_t window_bytes;
    atomic_uint_fast64_t completed_bytes;
    uint64_t bytes, at_usec;
} WarmUp;

typedef struct Slice {
    Direction direction;
    Pattern pattern;
    Aio setting;
    char *buffer; /* Laid out as the file is. */
    uint64_t offset, size_bytes;
    uint64_t cursor, bytes; /* From here in the slice, going round as often as it takes. */
    uint64_t deadline_usec;
    WarmUp *warm_up;
    Random random;

    Completions completions;
    uint64_t end_usec;
    uint64_t blind_usec; /* Spent submitting during the warm-up, when it saw no completions. */
} Slice;

/* Returns with nothing in flight, unless it fails. A failed request is in the completions instead.
 */
int slice_run(Slice *slice, const EngineOps *engine, Queue *queue);
