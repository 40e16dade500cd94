/* A training job in a worker. A trial times a few files of one of the job's streams, from which
 * consumers/deepspeed/step/forecast.h predicts the speed of the whole stream. */
#pragma once

#include "consumers/deepspeed/step/forecast.h"
#include "consumers/deepspeed/worker/handles.h"
#include "measure/runner/workload.h"

/* The mean of a setting's samples: since the search ended, or in a survey, all of them. */
typedef struct Timings {
    Aio setting;
    StepCurves curves;
    unsigned samples[STREAM_END][DIRECTION_END];
} Timings;

/* How full a write cache is. A write waits until it has room there. */
typedef struct Pace {
    double room_bytes; /* 0 if no cache is known. */
    double drain_speed;
    double level_bytes;
    uint64_t level_usec;
} Pace;

typedef struct Training {
    Runner *runner;
    OpenWorkload *workload;
    uint32_t ranks; /* Those that take part in a trial. */
    Random random;
    Scratch scratch[MAX_RANKS];
    Handles *handles;
    uint64_t filled_bytes; /* Of each rank's scratch file. */
    /* If the first is set, writes go round the part of the file from filled_bytes up to it, so that
     * no cache can absorb them as overwrites. The second is where the next one goes. */
    uint64_t spread_bytes, spread_cursor;
    Pace pace;

    TrainingJob usual; /* What a survey's search tunes for. Empty for a job's own sweep. */
    /* What a survey found before its search, and what it wrote then before any cliff. */
    Sustained soaked;
    uint64_t soaked_bytes;
    LoadCache loads;
    uint64_t stream_bytes[STREAM_END]; /* In a step with the default setting, of all ranks. */
    Aio present;                       /* The config's setting, or zeros if it cannot be run. */
    LIST(Timings) timings;
} Training;

/* Gives the workload the streams of the job that `loads` has. */
void training_list_streams(Training *training, double first_speed, OpenWorkload *ret);

/* As Work.run and OpenWorkload.trial_bytes. The state is a Training. */
int training_trial(void *state, const TrialRequest *request, Sample *ret, Error *error);
uint64_t training_trial_bytes(void *state, size_t stream, Setting setting, double wanted_bytes);

/* Times the planned files in the stream's direction, or the first of them in both directions at
 * once. Returns as runner_trial() does. A deadline may leave a curve with fewer or shorter files.
 */
int training_time_files(Training *training, Aio setting, JobStream stream, const SizeCurve *planned,
                        uint64_t deadline_usec, StepCurves *ret, Error *error);

/* The seconds for each byte that one rank writes to a new file, or 0 if the budgets allow no
 * trial. It empties the scratch files, so no other kind of trial can follow it. */
int training_time_new_files(Training *training, Aio setting, double *ret, Error *error);

/* Its curves are empty if the setting has had no trial that counts. Earlier ones may move. */
Timings *training_timings(Training *training, Aio setting);
