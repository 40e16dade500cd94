/* A [mount] section as options of tunectl sweep, for a sweep that names the mount. */
#pragma once

#include "client/cli/command.h"

typedef struct MountOptions {
    StringList words;    /* What the section adds to the command line. */
    Arguments arguments; /* Those, and then what was typed. They borrow from both. */
} MountOptions;

/* What was typed wins over the section. `tables` are the verb's. */
int mount_options_merge(const Mount *mount, const Arguments *typed, const Option *const *tables,
                        MountOptions *options, Error *error);
void mount_options_done(MountOptions *options);
