/* A filesystem's own id, which stands in for that of a device that has none. */
#pragma once

#include "device/mounts.h"
#include "model/result.h"

/* Sets the device's id. `fd` is any file on the mount, and may be an O_PATH descriptor. */
int filesystem_identify(int fd, MountEntry *mount, Device *device);
