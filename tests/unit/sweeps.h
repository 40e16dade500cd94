/* What the tests of whole sweeps on simulated drives share. */
#pragma once

#include "tests/sim/sim.h"
#include "tests/unit/unit.h"

/* The streams of a transfer. */
enum { READS, WRITES };

#define SIM(name, drive, seed)  \
    CLEANUP(sim_done) Sim name; \
    sim_init(&(name), (drive), (seed))

/* Bound by its link alone, so nearly every setting ties. */
static inline Drive level_drive(void) {
    return (Drive){.kind = DRIVE_NVME,
                   .link = {[DIRECTION_READ] = 1000, [DIRECTION_WRITE] = 1000},
                   .latency = {[DIRECTION_READ] = 10, [DIRECTION_WRITE] = 10},
                   .channel_speed = {[DIRECTION_READ] = 5000, [DIRECTION_WRITE] = 5000},
                   .channels = 32,
                   .command_usec = 1,
                   .split_bytes = 512 * KIB,
                   .cores = 16,
                   .cpu_request_usec = 1,
                   .cpu_call_usec = 1,
                   .cpu_speed = 20000,
                   .sharpness = 30,
                   .jitter_sd = 0.005};
}

static inline void run(Sim *sim) {
    Error error;
    check(sim_run(sim, &error) == 0, "%s", error.message);
}

/* Returns the pick's share of the best. */
static inline double sweep(Sim *sim) {
    run(sim);
    return sim_true_score(sim, sim->result.setting) / sim_optimum(sim).score;
}

static inline void scale_time(Sample *sample, double factor) {
    sample->usec = (uint64_t)((double)sample->usec * factor);
    sample->warm_usec = (uint64_t)((double)sample->warm_usec * factor);
}
