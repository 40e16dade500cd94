/* The doctor's look at a directory. */
#pragma once

#include "device/location.h"

/* Fills in the location's health. With `active`, it does a little I/O. */
void diagnose(int directory_fd, bool active, Location *location);
