/* The table that `mounts` and `autotune` share. */
#pragma once

#include "client/tunectl.h"

int print_mounts(Command *command, const MountsReply *reply, Error *error);
