/* The table that `mounts` and `autotune` share. */
#pragma once

#include "client/tunectl.h"

void print_mounts(const Mount *mounts, size_t n);
