/* A config's values as DeepSpeed takes them. It validates with pydantic, which converts generously:
 * "4" and 4.0 are integers, and "yes" and 1 are true. Each function takes a NULL member, and leaves
 * `ret` alone when it returns false. */
#pragma once

#include "consumers/deepspeed/client/config/hjson.h"

bool value_boolean(const Hjson *document, const Member *member, bool *ret);

/* The result is a double, since Python's integers have no limit. */
bool value_integer(const Hjson *document, const Member *member, double *ret);

bool value_real(const Hjson *document, const Member *member, double *ret);

/* Whether it is this very string. */
bool value_is(const Hjson *document, const Member *member, const char *text);

/* Hugging Face's trainers fill in "auto". If none does, DeepSpeed uses the key's default. */
static inline bool value_is_auto(const Hjson *document, const Member *member) {
    return value_is(document, member, "auto");
}

/* What Python's `if` makes of it, for the keys that DeepSpeed reads with no validation. */
bool value_is_truthy(const Hjson *document, const Member *member);
