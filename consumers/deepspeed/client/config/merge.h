/* Writes a setting into a config's text. */
#pragma once

#include "base/error.h"
#include "proto/aio.h"

/* Gives the text with the setting in its aio section. A misplaced section is removed, and its
 * use_gds moved. Every other byte stays as it was. */
int ds_config_merge(const char *text, Aio setting, char **ret, Error *error);
