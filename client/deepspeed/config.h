/* DeepSpeed's config: what it makes of the `aio` section, and putting a setting there. */
#pragma once

#include "client/deepspeed/hjson.h"
#include "profiles/aio.h"
#include "proto/findings.h"

/* config.c */

/* The keys of the section. The thread count is thread_count up to DeepSpeed 0.16.3 and
 * intra_op_parallelism after it, and each release ignores the other. */
typedef enum AioKey {
    AIO_BLOCK_SIZE,
    AIO_QUEUE_DEPTH,
    AIO_OLD_THREADS,
    AIO_NEW_THREADS,
    AIO_SINGLE_SUBMIT,
    AIO_OVERLAP_EVENTS,
    AIO_USE_GDS,
    AIO_KEYS
} AioKey;
extern const char *const aio_key_names[];

/* As JSON, for the keys before AIO_USE_GDS. */
const char *aio_value_format(Aio setting, AioKey key, char *buffer);
#define AIO_VALUE_TEXT(setting, key) aio_value_format((setting), (key), (char[16]){0})

/* The next `aio` after `after` (or NULL) that is inside zero_optimization, where it is ignored. */
const Member *config_next_misplaced(const Hjson *config, const Member *after);

/* The nvme_path of each offload that goes to NVMe; or if none does, of each that has one. */
int config_nvme_paths(const Hjson *config, StringList *ret);

/* check.c: adds what is wrong with the section. Returns the setting that DeepSpeed would use today;
 * zeros if it would fail. `fix` is the command that mends it. */
Aio config_check(const Hjson *config, const char *fix, Findings *findings);

/* merge.c: the text with the setting in its top-level section, and every other byte as it was. */
int config_merge(const char *text, Aio setting, char **ret, Error *error);
