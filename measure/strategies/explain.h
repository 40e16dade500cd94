/* What `tunectl show` tells of a search. It holds only settings that were measured. */
#pragma once

#include "measure/strategies/choice.h"

/* Fills in the explanation, whose `ending`, `tried` and `displaced` are set already. `unproven` is
 * the search's own pick if it did not hold up in fresh trials, and else NULL. */
int explain_choice(const Candidates *candidates, const Choice *choice, const Candidate *unproven,
                   Explanation *explanation);
