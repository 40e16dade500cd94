/* What follows PostgreSQL's search: the final rounds, vacuum's own knob, and the answer's figures.
 */
#pragma once

#include "consumers/postgres/worker/screening.h"

/* About as many trials' time as it needs, however little there is. */
enum { VERDICT_LEAST_TRIALS = 8 };

/* How every refusal for want of time begins. No answer is stored then. */
#define TOO_SHORT "the sweep was too short to tell whether another setting is faster: "

/* Takes the search's pick from `found`, and fills in the final setting and all its figures. */
int postgres_verdict(Screening *screening, Result *found, Error *error);
