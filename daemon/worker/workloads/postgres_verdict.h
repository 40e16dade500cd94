/* The fresh trials that follow PostgreSQL's search. They settle the knobs that no query feels, and
 * give each scan's gain. */
#pragma once

#include "daemon/worker/workloads/postgres_tables.h"

/* No scan may take more than this many times as long as with the defaults. */
#define MOST_SLOWDOWN 1.1

/* Takes the search's pick from `found`, and fills in the final setting and all its figures. */
int postgres_verdict(Database *database, Recommendation *found, Error *error);
