/* The final rounds. A few of the search's hopefuls at a time run against the baseline.
 * One that harms a scan or falls behind retires, and the next takes its place. */
#pragma once

#include "consumers/postgres/worker/rounds.h"
#include "consumers/postgres/worker/screening.h"

typedef struct Race {
    Turns turns;
    HopefulList waiting;
} Race;

/* It runs two rounds whatever the time, and no more once `kept_usec` is all that is left.
 * Call race_done() whether this fails or not. */
int race_run(Race *race, const Screening *screening, Setting pick, uint64_t kept_usec,
             Error *error);
void race_done(Race *race);

/* The side with the fastest cold scans, of those that are proven faster than the baseline and seem
 * to harm no scan; or with `only_cold`, none but the cached ones. The baseline if there is none. */
size_t race_find_winner(const Race *race, bool only_cold);

/* A setting that may well beat the baseline without harm, and that more time would have told of. No
 * setting if there is none. */
Setting race_find_undecided(const Race *race);
