/* From a query's path or name to a device: from memory if possible, and otherwise by a look-up. */
#pragma once

#include "daemon/server/call.h"

typedef struct Target {
    Facts facts;
    const MountConfig *config; /* Of a configured mount on the device, or NULL. */
} Target;

/* `device_number` is the path's st_dev as the client saw it, or 0. May return CALL_WAIT. */
int call_find_target(Call *call, char *path, uint64_t device_number, Target *ret, Error *error);
