/* The table that `mounts` and `autotune` share. */
#pragma once

#include "client/cli/command.h"

void print_mounts(const Mount *mounts, size_t n);
