/* One physical drive, as sysfs describes it. A missing or absurd attribute is left empty. */
#pragma once

#include "proto/results.h"

/* Sets the id (if the kernel has a lasting one in memory), model, serial, wwid, firmware, queue and
 * NUMA node. */
void drive_describe(const char *directory, Device *ret);

/* Sets the name, size and sector size of a whole disk or an array. */
void drive_measure(const char *directory, Device *device);

/* Makes an id of a prefix and a text. A long text gives way to its hash. */
void device_set_id(Device *device, const char *prefix, const char *text);
