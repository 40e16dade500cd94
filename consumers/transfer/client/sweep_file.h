/* ds_nvme_tune's sweep files, from every release. */
#pragma once

#include "model/workload.h"

typedef struct SweepFile {
    Grid grid;
    NumberList ranks; /* From `threads`, which in older files counted processes. */
} SweepFile;

/* A key that is left out takes DeepSpeed's default. -EINVAL names the key or the line. */
int sweep_file_parse(const char *text, SweepFile *ret, Error *error);
int sweep_file_read(const char *path, SweepFile *ret, Error *error);
void sweep_file_clear(SweepFile *file);
