/* The fresh trials that follow PostgreSQL's search, in as many rounds as a question needs. They
 * settle the knobs that no query feels, and give each scan's gain. */
#pragma once

#include "consumers/postgres/worker/tables.h"
#include "measure/strategies/rounds.h"

enum { MOST_SERVER_ROUNDS = 16, MAX_SIDES = WAL_SYNC_METHODS };

/* What a trial gives: the scans' speeds by their numbers, and these two. */
enum { FIGURE_QUERIES = SCAN_END, FIGURE_COMMITS, FIGURES };

typedef struct Turns {
    Database *database;
    Exercise exercise;
    Setting sides[MAX_SIDES];
    size_t chosen;       /* The side whose figures are reported. */
    uint64_t spare_usec; /* What a side that is behind must leave, for another setting's turn. */
    Rounds rounds;
    Series speeds[MAX_SIDES][FIGURES];
} Turns;

/* What the rounds so far say of the question that they are run for, from the worst answer. */
typedef enum Standing {
    STANDING_LOST,
    STANDING_BEHIND, /* It is open, and may well be lost. */
    STANDING_OPEN,
    STANDING_SETTLED
} Standing;

/* Whether the figures are good and the question is settled, or it is lost, or another round would
 * not fit `time_share` of the time that was left at the start. */
bool turns_are_over(const Turns *turns, Standing standing, uint64_t first_left_usec,
                    double time_share);

/* One side's speed, and its speed over another's, with their 95% intervals. */
Ratio turns_speed(const Turns *turns, size_t side, size_t figure);
Ratio turns_gain(const Turns *turns, size_t side, size_t base, size_t figure);

/* Takes the search's pick from `found`, and fills in the final setting and all its figures.
 * `second` is tried if the pick does not hold up. It may be no setting. */
int postgres_verdict(Database *database, Setting second, Result *found, Error *error);
