/* Which drive an nvme_path is on. DeepSpeed creates the path, so it often does not exist yet. */
#pragma once

#include "base/error.h"

typedef struct SwapPath {
    char whole[PATH_MAX];     /* Absolute, with the links in the part that exists resolved. */
    char directory[PATH_MAX]; /* The nearest directory that exists. */
    dev_t device;             /* Of that directory. */
} SwapPath;

/* -ENOTDIR if DeepSpeed cannot create it. -ENOENT if its drive cannot be told from here. */
int swap_path_resolve(const char *nvme_path, SwapPath *ret, Error *error);

/* -ENOMEDIUM if fstab puts the path on a mount that is not mounted. -ENOENT if the path would be
 * made in a place for mount points, such as /mnt, as happens with another host's drive. */
int swap_path_check_mounted(const SwapPath *path, Error *error);
