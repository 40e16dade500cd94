/* The keys that DeepSpeed's validation knows in the sections that bear on offloading. They are
 * those of one release; another may have more or fewer. */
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
    TYPE_CHOICE,
    TYPE_OBJECT,
    TYPE_UNCHECKED,
} KeyType;

typedef struct KeyGroup KeyGroup;

typedef struct Key {
    const char *name;
    KeyType type;
    bool nullable;
    const char *alias;          /* Another name for it. A section may use only one of the two. */
    const char *replaced_by;    /* For a deprecated key. A section may not have both. */
    const char *const *choices; /* TYPE_CHOICE, up to a NULL. */
    const KeyGroup *section;    /* TYPE_OBJECT. NULL if it may hold anything. */
} Key;

struct KeyGroup {
    const char *name;
    const Key *keys; /* Up to one without a name. */
};

extern const KeyGroup zero_section, bf16_section, fp16_section;

/* NULL if the section has no key of this name or alias. */
const Key *section_find(const KeyGroup *section, const char *name);

/* The section that has this key: zero_optimization, or one inside it. NULL if none has. */
const KeyGroup *section_with_key(const char *name);

/* Keeps the name that is closest to a mistyped one. Start with {.typed = ...}. */
typedef struct Suggestion {
    const char *typed;
    const char *name; /* NULL while nothing is close enough to be what was meant. */
    size_t distance;
} Suggestion;

void suggestion_offer(Suggestion *suggestion, const char *name);

/* The section's key that `typed` is a typo of, or NULL. */
const char *section_suggest(const KeyGroup *section, const char *typed);
