/* One rank's step in sum: its files by size, and what a device must accept. */
#pragma once

#include "consumers/deepspeed/step/calls.h"

/* Files within a quarter of an octave count as one size, from 1 MiB to beyond MAX_PARAMETERS. */
enum { CLASSES_PER_OCTAVE = 4, SIZE_CLASSES = 27 * CLASSES_PER_OCTAVE };

/* The filesystem's block, to which a write must be aligned to take the fast path. */
#define PAGE_BYTES (4 * KIB)

typedef struct SizeClass {
    double transfers, bytes; /* In a step. */
    uint64_t file_bytes;     /* The size of one of its files. */
} SizeClass;

typedef struct StepLoad {
    SizeClass classes[CONTENT_END][DIRECTION_END][SIZE_CLASSES];
    double bytes[CONTENT_END][DIRECTION_END];
    double overlapped_bytes; /* The state that is read while as much is written. */
    double unaligned_bytes;  /* What is written in slices that are not whole pages. */
    uint64_t largest_file_bytes;
    uint32_t write_bursts;
    /* The largest powers of two that divide every slice, and every address in a buffer. */
    uint64_t slice_alignment, memory_alignment;
    uint64_t odd_file_bytes; /* A file whose slices have no more than slice_alignment. */
} StepLoad;

void step_load(const TrainingJob *job, uint32_t ranks, Aio setting, StepLoad *ret);

/* Enough for every number of threads with every block that changes the files. */
enum { CACHED_LOADS = 32 };

/* The last few loads of one job. A load depends only on the threads and on a block above 1 MiB, so
 * a sweep's hundreds of settings have few. Start with the job, the ranks and zeros. */
typedef struct LoadCache {
    const TrainingJob *job;
    uint32_t ranks;
    size_t misses;
    Aio keys[CACHED_LOADS];
    StepLoad loads[CACHED_LOADS];
} LoadCache;

/* The result is good until the next call. */
const StepLoad *load_cache_get(LoadCache *cache, Aio setting);

double step_load_bytes(const StepLoad *load, Direction direction);

/* Whether direct I/O with this sector size may fail some request of the job. DeepSpeed does not
 * look at the results of its requests, so such a write is lost and a later read aborts the run. For
 * an empty job, whether that is likely. */
bool step_is_refused(const TrainingJob *job, uint32_t ranks, Aio setting, uint32_t sector_bytes);
/* The same, given the job's load with that setting. */
bool load_is_refused(const TrainingJob *job, const StepLoad *load, Aio setting,
                     uint32_t sector_bytes);

/* -ENOTSUP, with the reason why the job has no setting left on such sectors. */
int fail_every_setting(const TrainingJob *job, uint32_t ranks, uint32_t sector_bytes, Error *error);

/* 0 if the job swaps something with the default setting. If not, -EINVAL says why. */
int training_check_swaps(const TrainingJob *job, uint32_t ranks, Error *error);
