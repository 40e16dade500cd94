/* `tunectl compare` on a simulated drive, with its default budgets. */
#pragma once

#include "daemon/worker/strategies/points.h"
#include "tests/sim/sim.h"

Comparison sim_compare(Sim *sim, Aio a, Aio b);
