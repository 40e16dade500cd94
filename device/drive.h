/* One physical drive, as sysfs describes it. A missing or absurd attribute is left empty. */
#pragma once

#include <glob.h>

#include "model/result.h"

/* sysfs gives sizes and counters in sectors of this size, whatever the drive's own sectors are. */
enum { SYSFS_SECTOR_BYTES = 512 };

/* Sets the id (if the kernel has a lasting one in memory), model, serial, wwid, firmware and queue.
 */
void drive_describe(const char *sysfs, const char *directory, Device *ret);

/* Sets the NUMA nodes that some drives, or their paths, hang off. */
void drives_locate(const char *sysfs, const StringList *directories, Device *device);

/* Under NVMe's native multipath, nvme2n1 has a hidden device for each path: nvme2c0n1 and so on.
 * The paths have the request queues and the controllers. Returns false for any other drive. */
bool drive_find_paths(const char *sysfs, const char *name, glob_t *ret);

/* The directories of a drive's controllers, of which native multipath may give it several. */
void drive_find_controllers(const char *directory, glob_t *ret);

/* An attribute under `queue`, or "". Of a list such as "[none] bfq", it is the chosen word. */
enum { QUEUE_SETTING_SIZE = 96 };
void drive_read_queue(const char *directory, const char *setting, char ret[QUEUE_SETTING_SIZE]);

/* Sets the name, size and sector size of a whole disk or an array. */
void drive_measure(const char *directory, Device *device);

/* Whether a serial number, WWID or UUID tells one device from another. An empty one does not, and
 * neither do the zeros that some firmware, and md arrays without a superblock, report. */
bool is_identifier(const char *text);

/* Makes an id of a prefix and a text. The end of a long text is replaced by its hash. */
void device_set_id(Device *device, const char *prefix, const char *text);
