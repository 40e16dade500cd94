/* The facts of a host that a result for PostgreSQL rests on. */
#pragma once

#include "model/result.h"

/* The server in `bindir`; or with NULL, the newest one in the usual places and on $PATH.
 * `ret_other_major` gets an older version that was passed over, or 0.
 * -ENOENT if there is none, with an error that says what to install. It runs none of the programs.
 * It does read them, so only workers call it. */
int postgres_find(const char *bindir, PostgresServer *ret, uint32_t *ret_other_major, Error *error);

/* How far the kernel reads ahead in the device's files. Returns whether that is known. */
bool readahead_find(const Device *device, uint64_t *ret_bytes);
