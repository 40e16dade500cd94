/* DeepSpeed neither deletes nor shortens the optimizer's files, so one that an earlier, larger job
 * left keeps its size. An older file's size counts only if something else bears it out. */
#pragma once

#include "consumers/deepspeed/client/record/log.h"

/* For a file of state that is there before its folder is watched. */
void leftover_find(RankLog *log, SwapFile *file, const char *path);

/* After each write of any file. */
void leftover_probe(SwapFile *file);

bool leftover_size_holds(const RankLog *log, const SwapFile *file);

/* Since 1970, or 0 if the filesystem does not tell. */
uint64_t path_birth_usec(const char *path);
