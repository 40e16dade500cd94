/* The mount table. Everything here compares paths as text, and touches no mount. */
#pragma once

#include <libmount.h>

#include "base/basics.h"

typedef struct libmnt_table MountTable;
typedef struct libmnt_fs MountEntry;

#define MOUNTINFO "/proc/self/mountinfo"

DEFINE_CLEANUP(MountTable *, mnt_unref_table)
#define AUTO_MOUNTS CLEANUP(mnt_unref_tablep)
DEFINE_CLEANUP(struct libmnt_iter *, mnt_free_iter)
#define AUTO_MOUNT_ITERATOR CLEANUP(mnt_free_iterp)

/* Reads mountinfo or fstab. NULL on failure, which the functions below take as an empty table. */
MountTable *mounts_read(const char *path);

/* The mount that a canonical path lies on. */
MountEntry *mounts_covering(MountTable *table, const char *path);

MountEntry *mounts_by_id(MountTable *table, int id);

/* The mount that takes the writes: an overlay's upper layer if it can be seen from here. */
MountEntry *mounts_backing(MountTable *table, MountEntry *mount);

/* Whether the mount is as systemd's ProtectSystem=full leaves it: a read-only view, under /usr,
 * /boot, /efi or /etc, of a filesystem that is writable. */
bool mounts_is_protected(MountEntry *mount);

/* Whether the mount or its filesystem is read-only, as ext4 makes itself after an error. */
bool mounts_is_read_only(MountEntry *mount);
