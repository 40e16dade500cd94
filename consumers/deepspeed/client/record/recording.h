/* A recording is the step of each rank: sizes, directions and batches, with no names or paths.
 * proto/internal.varlink documents it. */
#pragma once

#include "consumers/deepspeed/client/record/log.h"

#define RECORDING_FORMAT "aiotune-job"
enum { RECORDING_VERSION = 1 };

/* -ENODATA if a rank has not repeated its step. -ESTALE names a file whose size is in doubt. */
int recording_make(const RankLogs *logs, Recording *ret, Error *error);

/* Gives the step of the rank that moves the most, and the number of ranks. Its times are those of
 * all ranks. */
int recording_read(const char *path, RecordedStep *ret, uint32_t *ret_ranks, Error *error);
int recording_parse(const char *text, RecordedStep *ret, uint32_t *ret_ranks, Error *error);
