/* A training job's sweep on a simulated drive. Its own planning, sampling and forecast run, and
 * only the scratch files and the aio handles are replaced, by the linker's --wrap. */
#pragma once

#include "tests/sim/sim.h"

/* Sweeps for a small dense model with an offloaded optimizer, on one rank. */
int sim_sweep_job(Sim *sim, Result *ret, Error *error);

/* The seconds of that job's step with no noise, from each of its reads and writes. */
double sim_true_step_seconds(const Sim *sim, Aio setting);
