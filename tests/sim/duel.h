/* `tunectl compare` on a simulated drive, with its default budgets. */
#pragma once

#include "measure/strategies/points.h"
#include "tests/sim/sim.h"

typedef struct Duel {
    Contrast verdict;
    Ratio ratio;
    Figure first_read; /* The first side's read rate, as any benchmark's table gives one. */
} Duel;

Duel sim_compare(Sim *sim, Aio a, Aio b);
