/* A training job's sweep on a simulated drive. Its own planning, sampling and forecast run, and
 * only the scratch files and the aio handles are replaced, by the linker's --wrap. */
#pragma once

#include "tests/sim/sim.h"

/* A small dense model with an offloaded optimizer. */
extern const TrainingJob sim_training;

/* Sweeps for the job on one rank, or with an empty one surveys the drive. */
int sim_sweep_job(Sim *sim, const TrainingJob *job, Result *ret, Error *error);

/* The seconds of sim_training's step with no noise, from each of its reads and writes. */
double sim_true_step_seconds(const Sim *sim, Aio setting);
