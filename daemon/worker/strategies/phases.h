/* The phases of a sweep, other than the search. Each has a file of its own. */
#pragma once

#include "daemon/worker/strategies/session.h"

/* Runs until the rate settles, and sets the outcome's `sustained`. */
int soak_run(Session *session);

/* Runs every candidate. Returns how many of the fastest it put in `ret_seeds`. */
enum { MAX_SEEDS = 8 };
int screen_run(Session *session, size_t ret_seeds[MAX_SEEDS], uint32_t *ret_screened);

/* Measures the outcome's setting afresh, for its rates and its gain. */
int confirm_run(Session *session);

/* What the earlier phases must leave for confirm_run(). */
uint64_t confirm_usec(const Session *session);
uint64_t confirm_write_bytes(const Session *session);
