/* A Bench that runs trials on a simulated drive, on virtual time. */
#pragma once

#include "base/random.h"
#include "tests/sim/drive.h"

typedef struct Sim {
    Drive drive;
    SweepSpec spec;
    Random random;
    double now_usec, reserve_bytes;
    double neighbour_until_usec, slowdown, drift, next_stall_usec;
    uint64_t file_bytes, written_bytes;
    bool met_cliff;

    /* Tests may spoil or record a trial after it has run. */
    void (*tamper)(struct Sim *sim, Trial *trial);
    void *userdata;
} Sim;

/* Sets up a default sweep of the drive. Change `spec` to taste before sim_sweep(). */
void sim_init(Sim *sim, Drive drive, uint64_t noise_seed);
void sim_done(Sim *sim);

int sim_trial(void *userdata, Trial *trial, uint64_t deadline_usec, Error *error);
uint64_t sim_now(void *userdata);
int sim_sweep(Sim *sim, Outcome *ret, Error *error);

/* A draw from the standard normal distribution. */
double sim_normal(Random *random);
