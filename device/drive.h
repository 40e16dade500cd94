/* One physical drive, as sysfs describes it. A missing or absurd attribute is left empty. */
#pragma once

#include "model/result.h"

/* sysfs gives sizes and counters in sectors of this size, whatever the drive's own sectors are. */
enum { SYSFS_SECTOR_BYTES = 512 };

/* Sets the id (if the kernel has a lasting one in memory), model, serial, wwid, firmware, queue and
 * NUMA node. */
void drive_describe(const char *directory, Device *ret);

/* Sets the name, size and sector size of a whole disk or an array. */
void drive_measure(const char *directory, Device *device);

/* Whether a serial number, WWID or UUID tells one device from another. An empty one does not, and
 * neither do the zeros that some firmware, and md arrays without a superblock, report. */
bool is_identifier(const char *text);

/* Makes an id of a prefix and a text. The end of a long text is replaced by its hash. */
void device_set_id(Device *device, const char *prefix, const char *text);
