/* The keys that DeepSpeed knows in the sections that concern offloading. They are those of one
 * release; another may have more or fewer. */
#pragma once

#include "base/files.h"
#include "proto/aio.h"

#define DEEPSPEED_RELEASE "0.19.6"

typedef enum KeyType {
    TYPE_BOOLEAN,
    TYPE_INTEGER,
    TYPE_INTERVAL, /* An integer without quotes. */
    TYPE_COUNT,    /* An integer from 0. */
    TYPE_STAGE,    /* An integer from 0 to 3. */
    TYPE_SHARE,    /* A number from 0 to 1. */
    TYPE_SCALE,    /* A finite number from 0. */
    TYPE_TEXT,
    TYPE_TEXTS, /* A string, or an array of them. */
    TYPE_DEVICE,
    TYPE_STRATEGY,
    TYPE_OBJECT,
} KeyType;

typedef struct Key {
    const char *name;
    KeyType type;
    bool nullable;
    const char *alias;       /* Another name for it. A section may use only one of the two. */
    const char *replaced_by; /* For a deprecated key. A section may not have both. */
    const struct Key *keys;  /* A section's, up to one without a name. NULL if any will do. */
} Key;

extern const Key zero_section, bf16_section, fp16_section;

/* NULL if the table has no key of this name or alias. */
const Key *keys_find(const Key *keys, const char *name);

/* The name that `typed` is a typo of, or NULL. */
const char *keys_suggest(const Key *keys, const char *typed);

/* The name of the section that has this key: zero_optimization, or one inside it. NULL if none. */
const char *keys_home(const char *name);

/* The thread count is thread_count up to DeepSpeed 0.16.3 and intra_op_parallelism after it, and
 * each release ignores the other. */
typedef enum AioKey {
    AIO_BLOCK_SIZE,
    AIO_QUEUE_DEPTH,
    AIO_OLD_THREADS,
    AIO_NEW_THREADS,
    AIO_SINGLE_SUBMIT,
    AIO_OVERLAP_EVENTS,
    AIO_USE_GDS,
} AioKey;
extern const Key aio_keys[];

/* As JSON, for the keys before AIO_USE_GDS. */
const char *aio_value_format(Aio setting, AioKey key, char buffer[PATH_MAX]);
#define AIO_VALUE_TEXT(setting, key) aio_value_format((setting), (key), (char[PATH_MAX]){0})
