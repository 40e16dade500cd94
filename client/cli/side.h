/* One side of a comparison, as a person types it. */
#pragma once

#include "model/result.h"

/* Applies a list such as "queue_depth=32,threads=2,io_uring" on top of what `side` holds. */
int side_parse(const char *text, Side *side, Error *error);
