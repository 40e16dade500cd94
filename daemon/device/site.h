/* A directory, and what it lies on. Examining one touches the mount, so only workers do it. */
#pragma once

#include "daemon/device/device.h"
#include "proto/findings.h"

typedef struct Site {
    char *path, *mount_point; /* Canonical. */
    char *awaited_mount;      /* fstab has a mount here, over the path, that is not mounted. */
    uint64_t device_number;   /* st_dev */
    bool on_root;
    Device device;
    Counters counters;
    uint64_t free_bytes, total_bytes;
    Findings health; /* Only where it was asked for. */
} Site;

DECLARE_SCHEMA(Site)

int site_examine(int directory_fd, Site *ret, Error *error);

/* Whether scratch files could be made there, and would mean something. Writes nothing. */
int site_check_usable(int directory_fd, const Site *site, Error *error);

/* Whether a job should go on there: it is still mounted, and others have not run out of space. */
int site_check_still(int directory_fd, const Site *site, uint32_t reserve_percent, Error *error);
