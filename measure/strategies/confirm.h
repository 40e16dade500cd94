/* The best of many noisy trials is partly luck, so every figure that a sweep reports comes from
 * fresh trials after the search. Those for the rates are here, and gain.h has the others. */
#pragma once

#include "measure/strategies/sweep.h"

/* The gain's shares of the budgets are for this many rounds, of which a clear gain needs one. */
#define GAIN_TIME_SHARE 0.1
#define GAIN_WRITE_SHARE 0.15
enum { GAIN_ROUNDS = 3 };

/* The rate of each stream, from whole units of the work where the budgets allow. A check has no
 * search behind it, and is `thorough`: it spends all its budgets if the rates are not steady. It
 * warns if the job met a cliff. */
int confirm_rates(Sweep *sweep, Setting pick, bool thorough, Rate ret[MAX_STREAMS]);

/* What the earlier phases must leave for the gain and the rates. */
typedef struct ConfirmBudget {
    uint64_t usec, write_bytes;
    uint64_t expected_usec;             /* How long they usually take. */
    double rate_usec, rate_write_bytes; /* The rates' part. */
} ConfirmBudget;

ConfirmBudget confirm_budget(const Sweep *sweep);
