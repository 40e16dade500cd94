/* `tunectl compare` on a simulated drive, with its default budgets. */
#pragma once

#include "daemon/tune/rounds.h"
#include "tests/sim/sim.h"

Comparison sim_compare(Sim *sim, Setting a, Setting b);
