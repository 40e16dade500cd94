/* Settings that take turns against the user's own, in as many rounds as a question needs. */
#pragma once

#include "consumers/postgres/worker/trial.h"
#include "measure/strategies/rounds.h"

enum { FEWEST_ROUNDS = 3, MOST_SERVER_ROUNDS = 48, MAX_SIDES = 12 };
enum { BASELINE_SIDE = 0 };

/* What a trial gives: the scans' speeds by their numbers, and the mean of the two cold ones. */
enum { FIGURE_COLD = SCAN_END, FIGURES };

typedef struct Turns {
    Database *database;
    Setting sides[MAX_SIDES];
    ScanSet scans[MAX_SIDES]; /* What each runs in its turns. */
    bool retired[MAX_SIDES];  /* It gets no more. */
    Rounds rounds;
    Series speeds[MAX_SIDES][FIGURES];
} Turns;

/* Its first side is what the others are held against. */
void turns_init(Turns *turns, Database *database, Setting baseline);

/* In how many turns the side has run this scan. */
size_t turns_taken(const Turns *turns, size_t side, size_t figure);

/* Returns the side's number. A setting that is there already keeps its own. */
size_t turns_add_side(Turns *turns, Setting setting);

int turns_run_round(Turns *turns, Error *error);

/* What the rounds so far say of the question that they are run for, from the worst answer. */
typedef enum Standing { STANDING_LOST, STANDING_OPEN, STANDING_SETTLED } Standing;

/* Whether the figures are good and the question is settled, or it is lost, or another round would
 * not fit `time_share` of the time that was left at the start. */
bool turns_are_over(const Turns *turns, Standing standing, uint64_t first_left_usec,
                    double time_share);

/* One side's speed, and its speed over another's, with their 95% intervals. */
Ratio turns_speed(const Turns *turns, size_t side, size_t figure);
Ratio turns_gain(const Turns *turns, size_t side, size_t base, size_t figure);

/* The share of the baseline's speed that a scan must keep. */
static inline double least_share(Scan scan) {
    return scan == SCAN_VACUUM ? 0.9 : 0.95;
}

/* Whether the side is proven to keep that share, or not to. */
Standing turns_judge_harm(const Turns *turns, size_t side, Scan scan);

/* The same where no more rounds can be had. The less sure it is, the more room it must show. */
bool turns_seem_to_harm(const Turns *turns, size_t side, Scan scan);
