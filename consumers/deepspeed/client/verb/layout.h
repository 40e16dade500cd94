/* A checkpoint of an offloaded optimizer holds a copy of the swap files. Which of them exist
 * follows the block size, and their padding follows the threads. */
#pragma once

#include "consumers/deepspeed/client/config/config.h"

/* What a change of the aio setting does to a run that resumes from an earlier checkpoint. */
typedef enum LayoutChange {
    LAYOUT_KEPT,
    LAYOUT_THREADS, /* DeepSpeed aborts the load. */
    LAYOUT_BLOCK,   /* DeepSpeed loads it with no error, and resets the weights. */
} LayoutChange;

bool layout_is_same(Aio a, Aio b);

/* From the config's own setting to `next`. */
LayoutChange layout_change(const DsConfig *config, Aio next);

/* The setting that wrote the config's checkpoints. Zeros if that depends on DeepSpeed's release, or
 * if DeepSpeed would fail on the section. */
Aio layout_of(const DsConfig *config);

/* "blocks of up to 1 MiB and 2 threads". */
const char *layout_format(Aio setting, char buffer[PATH_MAX]);
#define LAYOUT_TEXT(setting) layout_format((setting), (char[PATH_MAX]){0})
