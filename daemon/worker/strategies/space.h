/* The settings that a sweep chooses among, in order of preference. */
#pragma once

#include "proto/workload.h"

typedef LIST(Aio) Space;

#define NOWHERE SIZE_MAX

static inline void space_clear(Space *space) {
    free(space->items);
    *space = (Space){0};
}

/* Both sort the result: DeepSpeed's defaults, then fewest threads, then the largest block up to
 * 1 MiB, then the default flags, then least depth. */
int space_from_grid(const Grid *grid, Space *ret);
int space_standard(Space *ret);

/* Of settings that are the same in effect on such a transfer, keeps the most preferred, and `keep`.
 */
void space_drop_twins(Space *space, uint64_t transfer_bytes, Aio keep);

size_t space_find(const Space *space, Aio setting);

/* What a setting comes to on such a transfer: no block beyond a slice, no depth beyond its
 * requests. */
Aio aio_in_effect(Aio setting, uint64_t transfer_bytes);

typedef enum AioKnob {
    STEP_BLOCK_SIZE,
    STEP_QUEUE_DEPTH,
    STEP_THREADS,
    STEP_SINGLE_SUBMIT,
    STEP_OVERLAP_EVENTS,
    STEP_END
} AioKnob;

/* The candidate that differs from `from` in this knob alone, by one step up or down, or NOWHERE. */
size_t space_step(const Space *space, size_t from, AioKnob knob, bool up);
