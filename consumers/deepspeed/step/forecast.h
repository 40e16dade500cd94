/* Predicts a step from the times of a few files.
 *
 * A thread finishes its slice of one file before it starts the next, so a step takes the sum of its
 * files' times, and a file's time depends on its size. A sample times a few of the job's sizes.
 * A file that is too long to time is cut short, and the rest is taken to move at the rate that the
 * short one reached once its queue was full. */
#pragma once

#include "consumers/deepspeed/step/load.h"

/* Of a trial in a search. */
enum { MAX_SAMPLE_SIZES = 5 };

/* A file's time by its size. */
typedef struct SizeCurve {
    FileTime points[MAX_CURVE_POINTS]; /* From the smallest up. */
    size_t n;
    double seconds_per_byte; /* Beyond the last point. */
} SizeCurve;

/* Chooses up to `most_sizes` sizes that take the most of this direction's time, and leaves their
 * seconds to be measured. No file is longer than `longest_bytes`. */
SizeCurve size_curve_plan(const StepLoad *load, Direction direction, uint32_t threads,
                          uint64_t longest_bytes, size_t most_sizes);

/* Cuts a file to `longest_bytes` at most, so that its slices are aligned as they were. */
uint64_t file_bytes_cut(uint64_t file_bytes, uint32_t threads, uint64_t longest_bytes);

double size_curve_seconds(const SizeCurve *curve, double file_bytes);

/* Moves a mean of `n` curves towards one more, whose sizes it takes. */
void size_curve_average(SizeCurve *mean, unsigned *n, const SizeCurve *curve);

/* By direction. `paired` is for a read and a write of state that run at once, and may be empty. */
typedef struct StepCurves {
    SizeCurve alone[DIRECTION_END], paired[DIRECTION_END];
} StepCurves;

/* Only a pipelined job has the last, during which it reads and writes its state at once. */
typedef enum JobStream { STREAM_READS, STREAM_WRITES, STREAM_OVERLAPPED, STREAM_END } JobStream;

static inline Direction stream_direction(JobStream stream) {
    return stream == STREAM_READS ? DIRECTION_READ : DIRECTION_WRITE;
}

/* The seconds that the stream takes in a step. */
double forecast_stream(const StepLoad *load, const StepCurves *curves, JobStream stream);

/* The parts add up to `seconds`. */
typedef struct Forecast {
    double seconds, write_seconds;
    double parts[CONTENT_END][DIRECTION_END];
} Forecast;

Forecast forecast_step(const StepLoad *load, const StepCurves *curves);

/* Adds to the step each change of sub_group_size, pipeline_* and buffer_count that would change its
 * seconds by more than 10%, and that saves time or memory. `curves` are those of the setting. */
void step_add_variants(const TrainingJob *job, uint32_t ranks, Aio setting, uint32_t sector_bytes,
                       const StepCurves *curves, Step *step);
