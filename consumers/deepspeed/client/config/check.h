/* What DeepSpeed will do with a config, as far as the file alone can tell. */
#pragma once

#include "consumers/deepspeed/client/config/checker.h"

/* Adds a finding for each fault. `merge_command` is the fix for those that a merge mends, or NULL.
 * Returns the setting that DeepSpeed takes from the aio section, or zeros if it would fail. */
Aio ds_config_check(const DsConfig *config, const char *merge_command, Findings *findings);

/* What ds_config_check() returns, without the findings. */
Aio ds_config_setting(const DsConfig *config);
