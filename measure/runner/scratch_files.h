/* A job's scratch files. The runner owns them, and closes them when the job ends. */
#pragma once

#include "measure/engines/scratch.h"
#include "measure/runner/runner.h"

typedef struct Fill {
    Setting setting;
    uint64_t file_bytes; /* What each file is to have. */
    uint32_t files;      /* They grow in step. */
    double time_share;   /* Of the job's time. On a slow drive the files end up smaller. */
} Fill;

typedef struct Filled {
    uint64_t file_bytes; /* What each file has. */
    double speed;        /* Of the writes to all of them together. */
} Filled;

/* Has `work` append to its files, in trials of the phase `fill`. Flushing them is left to the
 * caller. Holes would be read without touching the drive, so no file is measured before this. */
int runner_fill(Runner *runner, Work work, const Fill *fill, Filled *ret, Error *error);

/* Opens a pool with files of the spec's size, and fills and flushes them. If the plan spreads
 * the writes, the files go on beyond that, unfilled. */
int runner_open_pool(Runner *runner, PoolSpec spec, Setting bulk, double time_share, Pool **ret,
                     Filled *ret_filled, Error *error);

/* Runs a trial on a pool whose files are in the job's directories from `first_directory` on. */
int runner_pool_trial(Pool *pool, Pattern pattern, size_t first_directory,
                      const TrialRequest *request, Sample *ret, Error *error);

/* Opens an empty file with this much space reserved, for I/O of a workload's own. */
int runner_open_file(Runner *runner, size_t directory, uint64_t size_bytes, Scratch *ret,
                     Error *error);

/* Gives back the space of the file that was opened last. */
void runner_close_last_file(Runner *runner);

/* Opens a file of the plan's size in the first directory, and fills and flushes it. */
int runner_open_filled_file(Runner *runner, double time_share, Scratch *ret, Filled *ret_filled,
                            Error *error);
