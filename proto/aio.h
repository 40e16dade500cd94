/* The five knobs of DeepSpeed's `aio` section, and what follows from them alone. */
#pragma once

#include "proto/knobs.h"

extern const KnobSet aio_knobs;

/* A setting of those knobs with its values named, for the code that runs or writes them. */
typedef struct Aio {
    uint32_t block_size;
    uint32_t queue_depth; /* For each thread. */
    uint32_t threads;
    bool single_submit;
    bool overlap_events;
} Aio;

#define DEEPSPEED_DEFAULTS aio_from_setting(knobs_defaults(&aio_knobs))

/* What a user's grid may hold. The search's own range is narrower. */
enum { MIN_BLOCK_SIZE = 512, MAX_BLOCK_SIZE = 1 << 30, MAX_QUEUE_DEPTH = 4096, MAX_THREADS = 64 };

/* DeepSpeed pads a tensor to this much for each thread, so a slice may be no better aligned. */
enum { DEEPSPEED_ALIGNMENT = 1024 };

static inline bool setting_is_aio(Setting setting) {
    return setting.knobs == &aio_knobs;
}

/* Zeros, for a setting of other knobs. */
Aio aio_from_setting(Setting setting);

/* No setting, for zeros. */
Setting setting_from_aio(Aio aio);

bool aio_equal(Aio a, Aio b);

/* The bytes that one rank has in flight. */
uint64_t aio_window_bytes(Aio aio);

/* The most of fs.aio-max-nr that DeepSpeed takes with this setting. */
uint64_t aio_events(Aio aio, uint32_t ranks);

/* "block 1 MiB, depth 8, 1 thread", and any flag that is not at its default. */
#define AIO_TEXT(aio) SETTING_TEXT(setting_from_aio(aio))
