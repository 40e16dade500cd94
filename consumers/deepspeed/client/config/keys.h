/* The keys that DeepSpeed knows in the sections that concern offloading. They are those of one
 * release; another may have more or fewer. */
#pragma once

#include "base/basics.h"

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
