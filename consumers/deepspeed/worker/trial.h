/* A trial of a training job: a sample of one of its streams, and the speed that this predicts. */
#pragma once

#include "consumers/deepspeed/worker/sample.h"
#include "measure/runner/workload.h"

/* Only a pipelined job has the last, during which it reads and writes its state at once. */
typedef enum JobStream { STREAM_READS, STREAM_WRITES, STREAM_OVERLAPPED, STREAM_END } JobStream;

/* The mean of a setting's samples since the search ended. */
typedef struct Timings {
    Aio setting;
    StepCurves curves;
    unsigned samples[STREAM_END][DIRECTION_END];
} Timings;

/* For the pick, the defaults, the config's present setting, and picks that yielded. */
enum { MAX_TIMINGS = 8 };

typedef struct Training {
    const OpenWorkload *workload;
    Scratch scratch[MAX_RANKS];
    Sampler sampler;
    LoadCache loads;
    uint64_t stream_bytes[STREAM_END]; /* In a step with the default setting, of all ranks. */
    Aio present;                       /* Zeros if it cannot be run. */
    Timings timings[MAX_TIMINGS];
} Training;

static inline Direction stream_direction(JobStream stream) {
    return stream == STREAM_READS ? DIRECTION_READ : DIRECTION_WRITE;
}

/* As Work.run and OpenWorkload.trial_bytes. The state is a Training. */
int training_trial(void *state, const TrialRequest *request, Sample *ret, Error *error);
uint64_t training_trial_bytes(void *state, size_t stream, Setting setting, double wanted_bytes);

/* A trial that empties the scratch files and writes them anew, so no other kind can follow it. */
int training_new_file_trial(void *state, const TrialRequest *request, Sample *ret, Error *error);

/* NULL if the setting has had no trial since the search. */
const Timings *training_timings(const Training *training, Aio setting);

double stream_seconds(const StepLoad *load, const StepCurves *curves, JobStream stream);
