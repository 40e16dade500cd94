/* The search: rounds of short, shuffled trials, until more of them cannot change the answer. */
#pragma once

#include "daemon/worker/strategies/model.h"
#include "daemon/worker/strategies/session.h"

/* Settings this close to the best tie with it: the log of 1.02. */
#define TIE_MARGIN 0.0198

/* A round tries at most this many settings in each direction, beside the leader. */
enum { ROUND_SIZE = 6 };

typedef struct Search {
    Session *session;
    Model *model;
    Observation observations[MODEL_MAX_TRIALS];
    size_t n_observations, n_tried;
    bool *tried, *failed; /* For each candidate. */
    Estimate *to_leader;  /* For each candidate. */

    size_t standing;
    size_t leader; /* The fastest, as far as is known. */
    size_t pick;   /* What would be recommended now. */
    Reason reason;
    Ending ending;

    uint64_t start_usec, end_usec, write_bytes; /* Its share of the budgets. */
    uint64_t until_usec[DIRECTION_END];         /* Trials after a cliff do not count. */
    double trial_usec, write_trial_bytes;
    unsigned rounds;
} Search;

/* Sets the outcome's setting and explanation, and the session's paces. `seeds` are tried first. */
int search_run(Session *session, const size_t *seeds, size_t n_seeds, uint64_t most_usec);

/* The size for each client of this candidate's next trial, and the time that it should take. */
uint64_t search_trial_bytes(const Search *search, size_t candidate, Direction direction);
double search_trial_usec(const Search *search, size_t candidate, Direction direction);

static inline unsigned search_trials(const Search *search, size_t candidate) {
    return model_trials(search->model, candidate, DIRECTION_READ) +
           model_trials(search->model, candidate, DIRECTION_WRITE);
}

/* decide.c: from the model to the leader and the pick. */
int search_decide(Search *search);
bool search_ties(const Search *search, size_t candidate);
bool search_displaces_standing(const Search *search);

/* propose.c: what to try next. Returns how many; none means that the answer is settled. */
size_t search_propose(const Search *search, size_t ret[ROUND_SIZE]);

/* Whether the budget is too far gone for a new setting to prove itself. */
bool search_is_closing(const Search *search);

/* explain.c */
int search_explain(const Search *search, Explanation *ret);
