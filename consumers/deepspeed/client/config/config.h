/* A DeepSpeed config: where its sections are, and what they ask for. */
#pragma once

#include "base/text_file.h"
#include "consumers/deepspeed/client/config/hjson.h"
#include "proto/aio.h"

/* The keys of the aio section. The thread count is thread_count up to DeepSpeed 0.16.3 and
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
enum { AIO_VALUE_SIZE = 16 };
const char *aio_value_format(Aio setting, AioKey key, char *buffer);
#define AIO_VALUE_TEXT(setting, key) aio_value_format((setting), (key), (char[AIO_VALUE_SIZE]){0})

/* The only stage that swaps to a drive, and a stage that is "auto" or not valid. */
enum { STAGE_SWAPPING = 3, STAGE_UNKNOWN = -1 };

/* offload_param or offload_optimizer. */
typedef struct Offload {
    const Member *section, *path;
    bool to_nvme; /* Its device is nvme. */
    bool swaps;   /* And the stage does not rule that out. */
} Offload;

/* A member that the file lacks is NULL. */
typedef struct DsConfig {
    TextFile file; /* Set by ds_config_read() alone. */
    Hjson document;
    const Member *root; /* The document's root, or the config that a trainer's file wraps. */
    const Member *zero, *aio;
    int stage;
    Offload parameters, optimizer;
} DsConfig;

/* "-" is stdin. The message names the file. */
int ds_config_read(const char *path, DsConfig *ret, Error *error);

/* Borrows the text. Fails as hjson_parse(), and with -EMEDIUMTYPE for another kind of file. */
int ds_config_parse(const char *text, DsConfig *ret, Error *error);

void ds_config_done(DsConfig *config);

static inline bool ds_config_swaps(const DsConfig *config) {
    return config->parameters.swaps || config->optimizer.swaps;
}

static inline bool ds_config_is_nested(const DsConfig *config) {
    return config->root != hjson_root(&config->document);
}

/* The bf16 section, under its present or its old name. */
const Member *ds_config_bf16(const DsConfig *config);

/* Whether the section's "enabled" is true. */
bool ds_config_enables(const DsConfig *config, const Member *section);

/* The value of an integer key; `fallback` if it is absent, "auto", negative or not valid. */
double ds_config_count(const DsConfig *config, const Member *section, const char *key,
                       double fallback);

/* The next `aio` inside zero_optimization, after `after` or with NULL the first. */
const Member *ds_config_next_misplaced(const DsConfig *config, const Member *after);

/* Whether transfers go straight to GPU memory. use_gds reaches only offload_param and fast
 * checkpoints. It counts in a misplaced section too, since a merge would move it. */
bool ds_config_uses_gds(const DsConfig *config);

/* The offload's nvme_path. False if it has none, or leaves it to a trainer. */
bool ds_config_nvme_path(const DsConfig *config, const Offload *offload, char ret[PATH_MAX]);

/* The nvme_path of each offload that goes to NVMe; or if none does, of each that has one. */
int ds_config_nvme_paths(const DsConfig *config, StringList *ret);
