/* ds_nvme_tune's sweep files, from every release. */
#pragma once

#include "client/cli/consumers.h"

/* A key that is left out takes DeepSpeed's default. In older files, `threads` counted processes,
 * and so gives the ranks. -EINVAL names the key or the line. */
int sweep_file_parse(const char *text, SweepFile *ret, Error *error);
int sweep_file_read(const char *path, SweepFile *ret, Error *error);
void sweep_file_clear(SweepFile *file);
