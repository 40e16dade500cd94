/* The search: rounds of short, shuffled trials, until more of them would not be worth their cost.
 */
#pragma once

#include "measure/strategies/choice.h"

/* Sets the choice's leader and pick, and the sweep's speeds and histories. It takes no longer than
 * `most_usec`, and leaves the confirmation its part of the budgets. */
int search_run(Candidates *candidates, uint64_t most_usec, Choice *choice, Ending *ret);
