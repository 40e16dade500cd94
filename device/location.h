/* A directory, and what it lies on. Examining one touches the mount, so only workers do it. */
#pragma once

#include "device/device.h"
#include "model/findings.h"

int location_examine(int directory_fd, Location *ret, Error *error);

/* Whether scratch files could be made there, and would mean something. Writes nothing. */
int location_check_usable(int directory_fd, const Location *location, Error *error);

/* -EPERM if the service's sandbox makes it read-only. That is no fault of the drive's. */
int location_check_unprotected(const Location *location, Error *error);

/* -ENOSPC if it has too little room left for any program to work in. */
int location_check_not_full(const Location *location, Error *error);

#define FILLED_UP_TEXT \
    "its filesystem filled up during the job, so the scratch space was given back"

/* Whether a job should go on there: it is still mounted, and others have not run out of space. */
int location_check_still(int directory_fd, const Location *location, uint32_t reserve_percent,
                         Error *error);

/* Whether this negative errno is the fault of a drive or of its filesystem. */
bool is_drive_fault(int code);
