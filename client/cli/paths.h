/* Paths as people type them. The daemon has another working directory, so tunectl resolves them. */
#pragma once

#include "base/error.h"

/* The canonical path of a directory. `verb` is for the message. */
int resolve_directory(const char *typed, const char *verb, char ret[PATH_MAX], Error *error);

/* A path on a mount becomes canonical, with its device number; a block device becomes its kernel
 * name. What does not exist is left for the daemon, which knows names and missing mounts. */
int resolve_target(const char *typed, char ret[PATH_MAX], uint64_t *ret_device_number,
                   Error *error);
