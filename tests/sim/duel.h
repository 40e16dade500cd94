/* `tunectl compare` on a simulated drive, with its default budgets. */
#pragma once

#include "tests/sim/sim.h"

typedef struct Duel {
    Contrast verdict;
    Ratio ratio;
    Rate first_read; /* The first side's read rate, as any benchmark's table gives one. */
} Duel;

Duel sim_compare(Sim *sim, Aio a, Aio b);
