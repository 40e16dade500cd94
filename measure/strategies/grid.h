/* Runs every candidate once, in shuffled order, to show the search where to start. */
#pragma once

#include "measure/strategies/candidates.h"

/* What a trial of the grid would like to move, of all ranks together. */
#define GRID_TRIAL_BYTES (16 * MIB)

/* Makes the fastest candidates the first guesses. `ret_covered` is how many the budgets covered. */
int grid_run(Candidates *candidates, uint32_t *ret_covered);
