/* A config's values as DeepSpeed takes them. It validates with pydantic, which converts generously:
 * "4" and 4.0 are integers, and "yes" and 1 are true. Each function takes a NULL member. */
#pragma once

#include <math.h>

#include "consumers/deepspeed/client/config/hjson.h"
#include "proto/schema.h"

/* TRISTATE_UNSET if it is neither true nor false. */
Tristate value_boolean(const Member *member);

/* NAN if it is no such number. An integer is a double too, since Python's have no limit. */
double value_integer(const Member *member);
double value_real(const Member *member);

/* What Python's `if` makes of it, for the keys that DeepSpeed reads with no validation. */
bool value_is_truthy(const Member *member);

/* Whether it is there, and not null. */
static inline bool value_is_set(const Member *member) {
    return member && member->kind != HJSON_NULL;
}

static inline const char *value_text(const Member *member, const char *fallback) {
    return member && member->string ? member->string : fallback;
}

/* Hugging Face's trainers fill in "auto". If none does, DeepSpeed uses the key's default. */
static inline bool value_is_auto(const Member *member) {
    return streq(value_text(member, ""), "auto");
}
