/* What keeps a directory's drives from their full speed. */
#pragma once

#include "device/location.h"

/* With `active`, it also reads temperatures, which sends each drive a command. */
void health_check(const char *sysfs, const Location *location, bool active, Findings *findings);
