/* Fresh trials of a few settings, which take turns so that a drifting drive favours none. */
#pragma once

#include "consumers/postgres/worker/trial.h"

enum { MOST_SERVER_ROUNDS = 16, MAX_SIDES = WAL_SYNC_METHODS };

/* What a trial gives: the scans' speeds by their numbers, and these two. */
enum { FIGURE_QUERIES = SCAN_END, FIGURE_COMMITS, FIGURES };

typedef struct Rounds {
    Exercise exercise;
    Setting sides[MAX_SIDES];
    size_t n_sides, n;
    uint64_t spare_usec; /* What a side that is behind must leave, for another setting's turn. */
    double log_speeds[MAX_SIDES][FIGURES][MOST_SERVER_ROUNDS];
} Rounds;

/* Returns the side's number. A setting that is there already keeps its own. */
size_t rounds_add_side(Rounds *rounds, Setting setting);

/* What the rounds so far say of the question that they are run for, from the worst answer. */
typedef enum Standing {
    STANDING_LOST,
    STANDING_BEHIND, /* It is open, and may well be lost. */
    STANDING_OPEN,
    STANDING_SETTLED
} Standing;

/* Whether the figures are good and the question is settled, or it is lost, or another round would
 * not fit `time_share` of the time that was left at the start. */
bool rounds_are_over(const Rounds *rounds, Standing standing, uint64_t used_usec,
                     uint64_t first_left_usec, double time_share);

/* Runs the two rounds that an interval needs, and then more until they are over. */
int rounds_run(Database *database, Rounds *rounds, double time_share,
               Standing (*judge)(const Rounds *rounds), Error *error);

/* One side's speed, and its speed over another's, with their 95% intervals. */
Ratio rounds_speed(const Rounds *rounds, size_t side, size_t figure);
Ratio rounds_gain(const Rounds *rounds, size_t side, size_t base, size_t figure);
