/* After a search among whole runs of a program: the present value of each knob stays unless its
 * change is proven faster. Both steps use the workload's reserves. */
#pragma once

#include "measure/strategies/candidates.h"

/* A pick that changes several knobs may owe its lead to only some of them. This puts each of the
 * others back to its default, and lowers a number as far as it ties. */
int proof_simplify(Candidates *candidates);

/* Measures the pick against the defaults in fresh runs, and makes those the pick unless it is
 * proven faster. The gain is zeros if the defaults do not run. */
int proof_measure_gain(Candidates *candidates, Ratio *ret);
