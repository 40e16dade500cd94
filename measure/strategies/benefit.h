/* What one more trial of a setting can be expected to add to the answer. */
#pragma once

#include "measure/strategies/choice.h"

/* How relevant a trial of each candidate in this stream is to the contests that are still open.
 * `ret` has a place for each. */
void benefit_find_relevance(const Candidates *candidates, const Choice *choice, size_t stream,
                            double *ret);

/* The benefit of a trial of `usec` with that relevance, as a share of the answer's speed. It is
 * large where a likely error would change the pick by much. The rival is in view, and is not the
 * pick. */
double benefit_of_trial(const Candidates *candidates, const Choice *choice, const Candidate *rival,
                        size_t stream, double relevance, double usec);
