/* The transfer's view of the aio knobs, which other consumers with those knobs may share. */
#pragma once

#include "proto/aio.h"

/* Whether a default search considers this setting. */
bool transfer_is_shortlisted(Setting setting);

/* Negative if `a` is plainer than `b`. */
int transfer_compare(Setting a, Setting b);
