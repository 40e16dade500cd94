/* ds_nvme_tune's options, so that `tunectl sweep` can stand in for it. The parser takes `_` for
 * `-`, which covers those that we share. */
#pragma once

#include "client/cli/options.h"

extern const Option compat_options[];

/* Turns --nvme_dir into operands and --together, and tells of options that mean nothing here. */
int compat_translate(Arguments *arguments, Error *error);
