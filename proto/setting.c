#include "proto/setting.h"

#include <stdio.h>

#include "proto/units.h"

/* A rank opens up to four handles for offload and one for fast checkpoints. */
enum { HANDLES_PER_RANK = 5 };

bool setting_equal(Setting a, Setting b) {
    return a.block_size == b.block_size && a.queue_depth == b.queue_depth &&
           a.threads == b.threads && a.single_submit == b.single_submit &&
           a.overlap_events == b.overlap_events;
}

uint64_t setting_window_bytes(Setting setting) {
    return (uint64_t)setting.block_size * setting.queue_depth * setting.threads;
}

uint64_t setting_aio_events(Setting setting, uint32_t ranks) {
    return (uint64_t)ranks * HANDLES_PER_RANK * (setting.threads + 1) * setting.queue_depth;
}

const char *setting_format(Setting setting, char *buffer) {
    snprintf(buffer, SETTING_TEXT_SIZE, "block %s, depth %u, %u thread%s%s%s",
             SIZE_TEXT(setting.block_size), setting.queue_depth, setting.threads,
             setting.threads == 1 ? "" : "s", setting.single_submit ? ", single submit" : "",
             setting.overlap_events ? "" : ", no overlap");
    return buffer;
}
