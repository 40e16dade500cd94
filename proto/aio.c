#include "proto/aio.h"

#include "base/text.h"
#include "base/units.h"

enum { BLOCK_SIZE, QUEUE_DEPTH, THREADS, SINGLE_SUBMIT, OVERLAP_EVENTS };

static const Knob knobs[] = {
    [BLOCK_SIZE] = {.name = "block_size",
                    .kind = KNOB_SIZE,
                    .default_value = MIB,
                    .searched = KNOB_VALUES(32 * KIB, 64 * KIB, 128 * KIB, 256 * KIB, 512 * KIB,
                                            MIB, 2 * MIB, 4 * MIB, 8 * MIB, 16 * MIB),
                    .min = MIN_BLOCK_SIZE,
                    .max = MAX_BLOCK_SIZE,
                    .cost = "memory, above 1 MiB"},
    [QUEUE_DEPTH] = {.name = "queue_depth",
                     .kind = KNOB_COUNT,
                     .default_value = 8,
                     .searched = KNOB_VALUES(1, 2, 4, 8, 16, 32, 64, 128, 256),
                     .min = 1,
                     .max = MAX_QUEUE_DEPTH},
    [THREADS] = {.name = "threads",
                 .kind = KNOB_COUNT,
                 .default_value = 1,
                 .searched = KNOB_VALUES(1, 2, 4, 8, 16),
                 .min = 1,
                 .max = MAX_THREADS,
                 .cost = "cores"},
    [SINGLE_SUBMIT] = {.name = "single_submit", .kind = KNOB_FLAG, .default_value = false},
    [OVERLAP_EVENTS] = {.name = "overlap_events", .kind = KNOB_FLAG, .default_value = true},
};

static const char *format(Setting setting, char buffer[SETTING_TEXT_SIZE]) {
    Aio aio = aio_from_setting(setting);
    snprintf(buffer, SETTING_TEXT_SIZE, "block %s, depth %u, %u thread%s%s%s",
             SIZE_TEXT(aio.block_size), aio.queue_depth, aio.threads, PLURAL(aio.threads),
             aio.single_submit ? ", single submit" : "", aio.overlap_events ? "" : ", no overlap");
    return buffer;
}

const KnobSet aio_knobs = {
    .name = "aio",
    .items = knobs,
    .n = LENGTH(knobs),
    .map_rows = BLOCK_SIZE,
    .map_columns = QUEUE_DEPTH,
    .format = format,
};

Aio aio_from_setting(Setting setting) {
    if (!setting_is_aio(setting))
        return (Aio){0};
    return (Aio){.block_size = setting.values[BLOCK_SIZE],
                 .queue_depth = setting.values[QUEUE_DEPTH],
                 .threads = setting.values[THREADS],
                 .single_submit = setting.values[SINGLE_SUBMIT],
                 .overlap_events = setting.values[OVERLAP_EVENTS]};
}

Setting setting_from_aio(Aio aio) {
    if (aio.threads == 0)
        return (Setting){0};
    return (Setting){.knobs = &aio_knobs,
                     .values = {[BLOCK_SIZE] = aio.block_size,
                                [QUEUE_DEPTH] = aio.queue_depth,
                                [THREADS] = aio.threads,
                                [SINGLE_SUBMIT] = aio.single_submit,
                                [OVERLAP_EVENTS] = aio.overlap_events}};
}

bool aio_equal(Aio a, Aio b) {
    return a.block_size == b.block_size && a.queue_depth == b.queue_depth &&
           a.threads == b.threads && a.single_submit == b.single_submit &&
           a.overlap_events == b.overlap_events;
}

uint64_t aio_window_bytes(Aio aio) {
    return (uint64_t)aio.block_size * aio.queue_depth * aio.threads;
}
