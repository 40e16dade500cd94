/* From a mount to the hardware under it. Reads only what the kernel has in memory, so it is safe
 * on the event loop even when the drive is dead. `sysfs` is "/sys" outside tests. */
#pragma once

#include "device/counters.h"
#include "device/mounts.h"

/* The id stays empty where only the drive or the filesystem could tell: see location_examine(). */
void device_describe(const char *sysfs, MountTable *table, MountEntry *mount, Device *ret,
                     Counters *ret_counters);

/* The same for the mount that a canonical path lies on. If there is none, it fills in nothing. */
void device_describe_path(const char *path, Device *ret, Counters *ret_counters);

/* For a kernel name such as "nvme0n1p2", mounted or not. -ENODEV if there is none. */
int device_describe_name(const char *sysfs, const char *name, Device *ret);

/* Lists the sysfs directories of the drives under some block devices, as in "md0 sda". */
void device_list_drives(const char *sysfs, const char *names, StringList *ret);

/* A mount that lies on the named disk or partition, or NULL. */
MountEntry *device_find_mount(const char *sysfs, MountTable *table, const char *name);

/* Of the device that a canonical path is on now. -ENODATA where the kernel does not count. */
int device_read_activity(const char *path, Activity *ret);
