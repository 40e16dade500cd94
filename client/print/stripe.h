/* Holds an answer against the chunk size of the array that it was measured on. */
#pragma once

#include "model/findings.h"

/* Adds a note if the requests in flight cannot reach every member at once. */
void stripe_check(const Result *answer, Findings *findings);
