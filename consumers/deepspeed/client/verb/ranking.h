/* How other settings stand beside the recommended one: in their speed, and in the layout of the
 * swap files. */
#pragma once

#include "consumers/deepspeed/client/config/config.h"
#include "model/mount.h"

typedef struct Standing {
    Ratio speed; /* As a share of the other setting's. Zeros if either was not measured. */
    bool tied;
} Standing;

/* `run` may be empty, and then only the answer's gain over the defaults is known. */
Standing ranking_compare(const Result *answer, const Run *run, Aio setting, Aio other);

/* What a change of the aio setting does to a run that resumes from an earlier checkpoint. That
 * holds a copy of the swap files. Which exist follows the block, and their padding the threads. */
typedef enum LayoutChange {
    LAYOUT_KEPT,
    LAYOUT_THREADS, /* DeepSpeed aborts the load. */
    LAYOUT_BLOCK,   /* DeepSpeed loads it with no error, and resets the weights. */
} LayoutChange;

/* From the config's own setting to `next`. */
LayoutChange layout_change(const DsConfig *config, Aio next);

/* The setting that wrote the config's checkpoints. Zeros if that depends on DeepSpeed's release, or
 * if DeepSpeed would fail on the section. */
Aio layout_of(const DsConfig *config);

/* "blocks of up to 1 MiB and 2 threads". */
const char *layout_format(Aio setting, char buffer[PATH_MAX]);
#define LAYOUT_TEXT(setting) layout_format((setting), (char[PATH_MAX]){0})

/* The fastest measured setting with the layout of `present`, or zeros if there is none. */
Aio ranking_best_with_layout(const Result *answer, const RunReply *measured, Aio present);
