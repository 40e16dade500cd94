/* From a mount to the hardware under it. Reads only what the kernel has in memory, so it is safe
 * on the event loop even when the drive is dead. `sysfs` is "/sys" outside tests. */
#pragma once

#include <glob.h>

#include "device/counters.h"
#include "device/mounts.h"

/* The id stays empty where only the drive or the filesystem could tell: see location_examine(). */
void device_describe(const char *sysfs, MountTable *table, MountEntry *mount, Device *ret,
                     Counters *ret_counters);

/* The same for the mount that a canonical path lies on. If there is none, it fills in nothing. */
void device_describe_path(const char *path, Device *ret, Counters *ret_counters);

/* For a kernel name such as "nvme0n1p2", mounted or not. -ENODEV if there is none. */
int device_describe_name(const char *sysfs, const char *name, Device *ret);

/* What a walk down a stack of block devices finds. The lists hold directories in sysfs. */
typedef struct Stack {
    StringList drives;
    StringList layers; /* What lies above the drives: md, device-mapper, or a btrfs on several. */
    char layout[64];
    bool repeats_writes; /* As mirrors and parity do: the drives see more than was written. */
} Stack;

void stack_done(Stack *stack);

/* These add what lies under a block device, by its kernel name or by its description. */
void stack_add(const char *sysfs, const char *name, Stack *stack);
void stack_of_device(const char *sysfs, const Device *device, Stack *stack);

/* Links to the disks or partitions directly under a layer, each by its kernel name. */
void layer_find_members(const char *layer, glob_t *ret);

/* A mount that lies on the named disk or partition, or NULL. */
MountEntry *device_find_mount(const char *sysfs, MountTable *table, const char *name);

/* Of the device that a canonical path is on now. -ENODATA where the kernel does not count. */
int device_read_activity(const char *path, Activity *ret);
