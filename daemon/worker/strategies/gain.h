/* Fresh pairs of the pick and the defaults. */
#pragma once

#include "daemon/worker/strategies/sweep.h"

/* The gain of `pick` over the defaults, from short trials of both, back to back. With `to_prove`
 * it goes on while it can until the interval is clear of 1. Zeros if it could not be measured. */
int gain_measure(Sweep *sweep, Setting pick, bool to_prove, Ratio *ret);
