/* Where a device's drives lie on a host with several processor sockets. */
#pragma once

#include <sys/types.h>

#include "model/findings.h"
#include "model/result.h"

/* Whether the process may run only on sockets that none of the drives hangs off. A pid of 0 is this
 * process. */
bool sockets_are_apart(const char *sysfs, const Device *device, pid_t pid);

/* Adds a finding if some of that process's I/O can cross the link between two sockets. */
void sockets_check(const char *sysfs, const Device *device, pid_t pid, Findings *findings);
