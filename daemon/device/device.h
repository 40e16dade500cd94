/* From a mount to the hardware under it. Reads only what the kernel has in memory, so it is safe
 * on the event loop even when the drive is dead. `sysfs` is "/sys" outside tests. */
#pragma once

#include "daemon/device/mounts.h"
#include "proto/results.h"

/* The names of the block devices whose counters, summed, show each byte of I/O once. */
typedef struct Counters {
    char names[512];
} Counters;

/* The id stays empty where only the drive or the filesystem could tell: see location_examine(). */
void device_describe(const char *sysfs, MountTable *table, MountEntry *mount, Device *ret,
                     Counters *ret_counters);

/* For a kernel name such as "nvme0n1p2", mounted or not. -ENODEV if there is none. */
int device_describe_name(const char *sysfs, const char *name, Device *ret);

/* The directories in sysfs of the drives under these block devices, whose names spaces separate. */
void device_list_drives(const char *sysfs, const char *names, StringList *ret);

/* A mount that lies on the named disk or partition, or NULL. */
MountEntry *device_find_mount(const char *sysfs, MountTable *table, const char *name);

/* Bytes read and written since boot. -ENODATA where the kernel does not count. */
int counters_read(const char *sysfs, const Counters *counters, uint64_t ret_bytes[DIRECTION_END]);

/* The same, of requests as the device completed them: after merging. */
int counters_read_requests(const char *sysfs, const Counters *counters,
                           uint64_t ret[DIRECTION_END]);
