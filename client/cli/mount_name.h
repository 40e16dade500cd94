/* A mount's name, where a directory is expected. */
#pragma once

#include "client/cli/link.h"

/* As resolve_directory(). A word with no slash that is no directory here is taken for the name of
 * a mount, and gives that mount's path without touching it. `ret_mount` may be NULL; it is filled
 * in only for a name. */
int resolve_directory_or_mount(Link *link, const char *typed, const char *verb, char ret[PATH_MAX],
                               Mount *ret_mount, Error *error);

static inline const char *why_missing(const Mount *mount) {
    return mount->message ?: "its drive is missing";
}
