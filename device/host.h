/* The host's facts, and what it grants this process. `root` is "" outside tests. */
#pragma once

#include "model/result.h"

void host_read(const char *root, Host *ret);

/* fs.aio-max-nr, or 0 if it cannot be read. */
uint64_t host_aio_max_nr(const char *root);
