/* Fresh pairs of the pick and another setting. */
#pragma once

#include "measure/strategies/sweep.h"

/* What the pairs must show for the pick to stand. */
typedef enum Demand {
    DEMAND_NOTHING,
    DEMAND_NO_LOSS, /* A gain of at least 1. */
    DEMAND_PROOF,   /* An interval that lies wholly above 1. */
} Demand;

/* The gain of `pick` over `base`, from short trials of both, back to back. It goes on, as the
 * budgets allow, while more pairs could meet the demand. Zeros if it could not be measured. */
int gain_measure(Sweep *sweep, Setting pick, Setting base, Demand demand, Ratio *ret);
