/* The best of many noisy trials is partly luck, so every figure that a sweep reports comes from
 * fresh trials after the search. */
#pragma once

#include "daemon/worker/strategies/sweep.h"

/* The gain of `pick` over the defaults, from short trials of both, back to back. With `to_prove`
 * it goes on while it can until the interval is clear of 1. Zeros if it could not be measured. */
int confirm_gain(Sweep *sweep, Setting pick, bool to_prove, Ratio *ret);

/* The rate of each stream, from whole units of the work where the budgets allow. A check has no
 * search behind it, and is `thorough`: it spends all its budgets if the rates are not steady. It
 * warns if the job met a cliff. */
int confirm_rates(Sweep *sweep, Setting pick, bool thorough, Rate ret[MAX_STREAMS]);

/* What the earlier phases must leave for both, and how long they usually take. */
uint64_t confirm_usec(const Sweep *sweep);
uint64_t confirm_write_bytes(const Sweep *sweep);
uint64_t confirm_expected_usec(const Sweep *sweep);
