/* The five aio settings, and what follows from them alone. */
#pragma once

#include "base/basics.h"

typedef struct Aio {
    uint32_t block_size;
    uint32_t queue_depth; /* For each thread. */
    uint32_t threads;
    bool single_submit;
    bool overlap_events;
} Aio;

#define DEEPSPEED_DEFAULTS \
    ((Aio){.block_size = MIB, .queue_depth = 8, .threads = 1, .overlap_events = true})

/* What a user's grid may hold. The search's own range is narrower. */
enum { MIN_BLOCK_SIZE = 512, MAX_BLOCK_SIZE = 1 << 30, MAX_QUEUE_DEPTH = 4096, MAX_THREADS = 64 };

bool aio_equal(Aio a, Aio b);

/* Bytes that one rank has in flight. */
uint64_t aio_window_bytes(Aio setting);

/* The most of fs.aio-max-nr that DeepSpeed takes with this setting. */
uint64_t aio_events(Aio setting, uint32_t ranks);

/* "block 1 MiB, depth 8, 1 thread", and any flag that is not at its default. */
enum { AIO_TEXT_SIZE = 112 };
const char *aio_format(Aio setting, char *buffer);
#define AIO_TEXT(setting) aio_format((setting), (char[AIO_TEXT_SIZE]){0})
