/* A training job in a worker. A trial times a few files of one of the job's streams, from which
 * consumers/deepspeed/step/forecast.h predicts the speed of the whole stream. */
#pragma once

#include "consumers/deepspeed/step/forecast.h"
#include "consumers/deepspeed/worker/handles.h"
#include "measure/runner/workload.h"

/* The mean of a setting's samples since the search ended. */
typedef struct Timings {
    Aio setting;
    StepCurves curves;
    unsigned samples[STREAM_END][DIRECTION_END];
} Timings;

typedef struct Training {
    const OpenWorkload *workload;
    uint32_t ranks;
    Random random;
    Scratch scratch[MAX_RANKS];
    Handles *handles;
    uint64_t filled_bytes; /* Of each rank's scratch file. */
    /* If the first is set, writes go round the part of the file from filled_bytes up to it, so that
     * no cache can absorb them as overwrites. The second is where the next one goes. */
    uint64_t spread_bytes, spread_cursor;

    LoadCache loads;
    uint64_t stream_bytes[STREAM_END]; /* In a step with the default setting, of all ranks. */
    Aio present;                       /* The config's setting, or zeros if it cannot be run. */
    LIST(Timings) timings;
} Training;

/* As Work.run and OpenWorkload.trial_bytes. The state is a Training. */
int training_trial(void *state, const TrialRequest *request, Sample *ret, Error *error);
uint64_t training_trial_bytes(void *state, size_t stream, Setting setting, double wanted_bytes);

/* A trial that empties the scratch files and writes them anew, so no other kind can follow it. */
int training_new_file_trial(void *state, const TrialRequest *request, Sample *ret, Error *error);

/* Its curves are empty if the setting has had no trial since the search. Earlier ones may move. */
Timings *training_timings(Training *training, Aio setting);

/* Sets what a sweep must leave of its budgets for step_predict(). */
void step_reserve(const Runner *runner, const Training *training, OpenWorkload *ret);

/* Fills in the recommendation's step from its rates and gain, and from a few more trials. */
int step_predict(Runner *runner, Training *training, Result *found, Error *error);
