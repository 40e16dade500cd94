#include "profiles/aio.h"

#include <stdio.h>

#include "base/units.h"

/* A rank opens up to four handles for offload and one for fast checkpoints. */
enum { HANDLES_PER_RANK = 5 };

bool aio_equal(Aio a, Aio b) {
    return a.block_size == b.block_size && a.queue_depth == b.queue_depth &&
           a.threads == b.threads && a.single_submit == b.single_submit &&
           a.overlap_events == b.overlap_events;
}

uint64_t aio_window_bytes(Aio setting) {
    return (uint64_t)setting.block_size * setting.queue_depth * setting.threads;
}

uint64_t aio_events(Aio setting, uint32_t ranks) {
    return (uint64_t)ranks * HANDLES_PER_RANK * (setting.threads + 1) * setting.queue_depth;
}

const char *aio_format(Aio setting, char *buffer) {
    snprintf(buffer, AIO_TEXT_SIZE, "block %s, depth %u, %u thread%s%s%s",
             SIZE_TEXT(setting.block_size), setting.queue_depth, setting.threads,
             setting.threads == 1 ? "" : "s", setting.single_submit ? ", single submit" : "",
             setting.overlap_events ? "" : ", no overlap");
    return buffer;
}
