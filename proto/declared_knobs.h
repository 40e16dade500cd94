/* Knobs that a user declares at run time. The name of such a set is its whole declaration, as in
 * "THREADS=4,1,2, MODE=sync,async", so a setting can be read wherever it is sent or stored.
 *
 * Each knob is a choice among texts, and the first is its default. If all are numbers or sizes,
 * the knob has them in rising order, and the lower counts as the cheaper. */
#pragma once

#include "base/error.h"
#include "proto/knobs.h"

/* No value begins with a space, so this cannot be taken for the comma between two values. */
#define KNOB_SEPARATOR ", "

enum {
    MAX_DECLARATION_BYTES = 1000,
    MAX_KNOB_NAME_BYTES = 47,
    MAX_DECLARED_VALUES = 32,
    MAX_DECLARED_SETTINGS = 4096,
};

/* The same declaration always gives the same set, which lasts as long as the process. Any thread
 * may call this. -EINVAL names what is wrong. With `is_request`, -EDQUOT refuses a new set where
 * too many are held already, or where none is allowed. */
int knobs_declare(const char *declaration, bool is_request, const KnobSet **ret, Error *error);

/* Sets whether the requests that this thread reads may bring new sets, as they may at first. */
void knobs_allow_new(bool allowed);
