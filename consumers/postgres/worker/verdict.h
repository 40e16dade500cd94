/* The fresh trials that follow PostgreSQL's search. They settle the knobs that no query feels, and
 * give each scan's gain. */
#pragma once

#include "consumers/postgres/worker/tables.h"

/* Takes the search's pick from `found`, and fills in the final setting and all its figures.
 * `second` is tried if the pick does not hold up. It may be no setting. */
int postgres_verdict(Database *database, Setting second, Result *found, Error *error);
