/* What one more trial of a setting can be expected to add to the answer. */
#pragma once

#include "daemon/worker/strategies/choice.h"

/* The benefit of a trial of each candidate in this stream, as a share of the answer's speed. It is
 * large where a likely error would change the pick by much. `ret` has a place for each. */
void benefit_of_trials(const Candidates *candidates, const Choice *choice, size_t stream,
                       double *ret);
