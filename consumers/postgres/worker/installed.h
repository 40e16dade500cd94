/* Finds the PostgreSQL that is installed. */
#pragma once

#include "model/result.h"

/* The server in `bindir`; or if that is empty, the newest one in the usual places and on $PATH.
 * `ret_other_major` gets an older version that was passed over, or 0.
 * -ENOENT if there is none, with an error that says what to install. It runs none of the programs.
 * It does read them, so only workers call it. */
int postgres_find(const char *bindir, Program *ret, uint32_t *ret_other_major, Error *error);
