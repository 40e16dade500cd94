/* A [mount] section as options of tunectl sweep, for a sweep that names the mount. */
#pragma once

#include "client/cli/command.h"

/* Appends what the section adds to the command line. What was typed wins over it. */
void mount_options_list(const Command *command, const Mount *mount, StringList *words);

/* Whether the `merged` options still describe the job of the mount's section. */
bool mount_options_keep_job(const Mount *mount, const Arguments *typed, const Arguments *merged);
