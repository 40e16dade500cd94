/* A checkpoint of an offloaded optimizer holds a copy of the swap files. Which of them exist
 * follows the block size, and their padding follows the threads. */
#pragma once

#include "consumers/deepspeed/client/config/config.h"
#include "consumers/deepspeed/step/calls.h"

/* What a change of the aio setting does to a run that resumes from an earlier checkpoint. */
typedef enum LayoutChange {
    LAYOUT_KEPT,
    LAYOUT_THREADS, /* DeepSpeed aborts the load. */
    LAYOUT_BLOCK,   /* DeepSpeed loads it with no error, and resets the weights. */
} LayoutChange;

/* Tensors under this size are not swapped, so all smaller blocks give the same files. */
static inline uint64_t layout_block_bytes(Aio setting) {
    return MAX(setting.block_size, LEAST_SWAPPED_BYTES);
}

static inline bool layout_is_same(Aio a, Aio b) {
    return layout_block_bytes(a) == layout_block_bytes(b) && a.threads == b.threads;
}

/* From the config's own setting to `next`. */
LayoutChange layout_change(const DsConfig *config, Aio next);

/* The setting that wrote the config's checkpoints. Zeros if that depends on DeepSpeed's release, or
 * if DeepSpeed would fail on the section. */
Aio layout_of(const DsConfig *config);

/* "blocks of up to 1 MiB and 2 threads". */
const char *layout_format(Aio setting, char buffer[PATH_MAX]);
#define LAYOUT_TEXT(setting) layout_format((setting), (char[PATH_MAX]){0})
