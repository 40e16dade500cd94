/* The transfer workload on a simulated drive and a virtual clock, under the real plan, runner and
 * strategies. */
#pragma once

#include "consumers/transfer/worker/trials.h"
#include "measure/strategies/strategy.h"
#include "tests/sim/drive.h"

#define SIM_FORECAST_USEC (4 * SEC)

typedef struct Sim {
    /* What to run. */
    Drive drive;
    JobSpec job;
    Host host;
    Setting standing;
    bool without_hints; /* The search gets no shortlist and no guesses. */
    uint64_t seed;
    double health;     /* The drive has this share of its speed, in all that it does. */
    double scattering; /* Transfers take this much longer, until the buffers are defragmented. */

    /* Tests may spoil or record a trial after it has run. */
    void (*tamper)(struct Sim *sim, const TrialRequest *request, Sample *sample);
    void *userdata;

    /* The state of the drive. */
    Random random;
    double now_usec, reserve_bytes, garbage_bytes;
    double neighbour_until_usec, slowdown, drift, next_stall_usec;
    bool met_cliff;

    /* What sim_run() leaves. */
    JobPlan plan;
    Runner runner;
    TransferShape shape;
    StrategyResult result;
    uint64_t predicted_usec; /* The whole time, as last predicted by SIM_FORECAST_USEC. */
} Sim;

/* Sets up a default sweep of the drive. Change `job` to taste before sim_run(). */
void sim_init(Sim *sim, Drive drive, uint64_t noise_seed);
void sim_done(Sim *sim);
int sim_run(Sim *sim, Error *error);

/* Plans the job for a drive with ample space, and starts its runner on `setup`'s clock. */
int sim_start(Sim *sim, RunnerSetup setup, Error *error);

int sim_trial(void *state, const TrialRequest *request, Sample *ret, Error *error);
uint64_t sim_trial_bytes(void *state, size_t stream, Setting setting, double wanted_bytes);
uint64_t sim_now(void *userdata);
void sim_pause(void *userdata, uint64_t usec);

/* Of the job's whole transfers with no noise, in bytes a second. A score is the harmonic mean. */
double sim_true_rate(const Sim *sim, Setting setting, Direction direction);
double sim_true_score(const Sim *sim, Setting setting);

/* The best of all 1,800 settings, whether or not the search considers them. */
typedef struct Optimum {
    double score;
    double plain_score; /* With one thread, and a block of at most 1 MiB. */
    double shortlist_score;
    double write_rate;
} Optimum;
Optimum sim_optimum(const Sim *sim);

/* A draw from the standard normal distribution. */
double sim_normal(Random *random);
