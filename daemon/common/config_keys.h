/* The keys of the configuration, and the forms that their values take. */
#pragma once

#include "daemon/common/settings.h"

/* The section's name as the table of keys spells it, or NULL if there is no such section. */
const char *config_find_section(const char *name);

/* Sets a key of `section` in `config`, or in `mount` for a [mount] section. `value` is all that
 * follows the "=". Returns 1, with the warning in `error`, for a value that is taken but is
 * probably not what was meant. */
int config_set_key(Config *config, MountConfig *mount, const char *section, const char *name,
                   const char *value, Error *error);
