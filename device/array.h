/* What slows an array: a member that lags behind its siblings, or the array's own work. */
#pragma once

#include "model/findings.h"

/* `layer` is one of a Stack's. It reads only what the kernel has in memory. */
void array_check(const char *sysfs, const char *layer, Findings *findings);
