/* Times a few files of a job, from which consumers/deepspeed/step/forecast.h predicts its step. */
#pragma once

#include "base/random.h"
#include "consumers/deepspeed/step/forecast.h"
#include "consumers/deepspeed/worker/handles.h"

typedef struct Sampler {
    Handles *handles;
    uint32_t ranks;
    uint64_t filled_bytes; /* Of each rank's scratch file. */
    /* If the first is set, writes go round the part of the file from filled_bytes up to it, so that
     * no cache can absorb them as overwrites. The second is where the next one goes. */
    uint64_t spread_bytes, spread_cursor;
    uint64_t deadline_usec;
    Random random;

    /* What the samples have moved since these were zeroed, and the time that they took. */
    uint64_t moved_bytes[DIRECTION_END], busy_usec;
} Sampler;

/* How long a sample is. Its longest file has at least `windows` times the bytes that a rank keeps
 * in flight, so that the rate with a full queue shows. */
typedef struct SampleSize {
    uint64_t bytes; /* Of that file, in all ranks. */
    uint32_t windows;
    size_t sizes;
} SampleSize;

/* What a sample would move in one direction, in all ranks. */
uint64_t sample_alone_bytes(const Sampler *sampler, Aio setting, const StepLoad *load,
                            Direction direction, SampleSize size);
uint64_t sample_paired_bytes(const Sampler *sampler, Aio setting, const StepLoad *load,
                             SampleSize size);

/* These fail as handles_run() does. At the deadline, a sample makes do with what it has. */

int sample_alone(Sampler *sampler, Aio setting, const StepLoad *load, Direction direction,
                 SampleSize size, SizeCurve *ret, Error *error);

/* Reads one file of state while it writes another. */
int sample_paired(Sampler *sampler, Aio setting, const StepLoad *load, SampleSize size,
                  SizeCurve ret[DIRECTION_END], Error *error);

/* Moves this stretch of each rank's scratch file, as one file. */
int sample_stretch(Sampler *sampler, Aio setting, Direction direction, uint64_t offset,
                   uint64_t bytes, Error *error);
