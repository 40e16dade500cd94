/* Reads aiotune.conf and its drop-ins. */
#pragma once

#include "daemon/common/settings.h"

/* Reads `path`, then path.d/NAME.conf in order. An error names the file, the line and the key. */
int config_load(const char *path, bool must_exist, Config *ret, Error *error);
void config_clear(Config *config);

const MountConfig *config_find_mount(const Config *config, const char *name);
