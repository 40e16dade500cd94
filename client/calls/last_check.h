/* The verdicts that the daemon has in memory. Reading them starts no I/O on any drive. */
#pragma once

#include "client/cli/command.h"

/* Prints the latest check of the drive at `path`, or with NULL of each configured mount. Returns
 * EXIT_PROBLEM if one was bad or a drive is failing, and -ENODATA if none was ever checked. */
int last_check_print(Command *command, char *path, uint64_t device_number, Error *error);
