/* What keeps a directory's drives from their full speed. */
#pragma once

#include "daemon/device/site.h"

/* With `active`, it also reads temperatures, which sends each drive a command. */
void health_check(const char *sysfs, const Site *site, bool active, Findings *findings);
