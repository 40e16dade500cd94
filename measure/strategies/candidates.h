/* The settings that a search chooses among, and what its trials say of them. */
#pragma once

#include "measure/strategies/surface.h"
#include "measure/strategies/sweep.h"

/* A step down and a step up for each knob. */
enum { STEPS = 2 * MAX_KNOBS };

typedef struct Candidate {
    Setting setting;
    unsigned guess; /* If it is among the first guesses, its place there, from 1. */
    bool failed;
    bool refuted; /* It was the pick, and did not hold up in fresh trials. */

    bool in_view; /* It has a number in the surface and the fits. */
    size_t number;
    double score; /* The log of its speed over the whole work, but for a common constant. */

    double relevance; /* See benefit_find_relevance(). */
    double value;     /* Of a trial in the round that is being planned. */

    bool tried;                     /* Its steps are known. */
    struct Candidate *steps[STEPS]; /* The nearest candidate in each direction, or NULL. */
} Candidate;

typedef struct Candidates {
    Sweep *sweep;
    Candidate *items; /* From the simplest, so of two pointers the lower is the simpler. */
    size_t n, n_tried;

    Candidate
        *standing;     /* The present recommendation, which counts as the simplest. May be NULL. */
    Candidate *leader; /* The fastest, as far as is known. */
    Candidate *pick;   /* What would be recommended now. */

    bool may_plateau; /* The workload's guesses surround the defaults. */
    bool on_plateau;  /* See plateau_holds(). */

    Fit fits[MAX_STREAMS];
    Surface surface;
    double levels[MAX_STREAMS]; /* The speed for a mean of 0 on the surface. */
    double shares[MAX_STREAMS]; /* Of the work's time. */

    /* The stream in which every setting is tried first. It predicts the others. */
    size_t primary;
    /* A stream that fell off a cliff, where all good settings look alike. It is tried no more. */
    bool closed[MAX_STREAMS];
} Candidates;

/* Takes the plan's candidates. Unless `all`, they are only those on the workload's shortlist, and
 * `standing`. */
Candidates *candidates_new(Sweep *sweep, bool all, Setting standing);
void candidates_free(Candidates *candidates);
DEFINE_CLEANUP(Candidates *, candidates_free)

/* NULL if the setting is not a candidate. */
Candidate *candidates_find(const Candidates *candidates, Setting setting);

/* The same setting if it is a candidate, or else the nearest. NULL for a zeroed setting. */
Candidate *candidates_find_nearest(const Candidates *candidates, Setting setting);

/* Lets the surface predict a candidate from the next candidates_learn() on, if there is room. */
void candidates_add_to_view(Candidates *candidates, Candidate *candidate);

/* Notes a trial. candidates_learn() must follow before the estimates are used again. */
void candidates_observe(Candidates *candidates, Candidate *candidate, size_t stream,
                        const Sample *sample);

/* Brings the surface and the scores up to date. */
int candidates_predict(Candidates *candidates);

/* Fits a stream's trials, and writes the sweep's history of it anew. */
int candidates_learn(Candidates *candidates, size_t stream);

unsigned candidate_trials(const Candidates *candidates, const Candidate *candidate, size_t stream);
unsigned candidate_all_trials(const Candidates *candidates, const Candidate *candidate);

static inline bool candidate_is_in_view(const Candidate *candidate) {
    return candidate->in_view && !candidate->failed;
}

/* Whether a trial of it can matter. On a plateau, the guesses stand for all other settings. */
static inline bool candidate_is_in_play(const Candidates *candidates, const Candidate *candidate) {
    return candidate_is_in_view(candidate) &&
           (!candidates->on_plateau || candidate->guess > 0 || candidate == candidates->pick);
}

/* Whether it has had a trial in the primary stream, and it has not failed. */
bool candidate_is_known(const Candidates *candidates, const Candidate *candidate);

/* As the surface predicts it. */
double candidate_speed(const Candidates *candidates, const Candidate *candidate, size_t stream);

/* Makes the pick the sweep's best setting so far, with its speeds. */
void candidates_follow(const Candidates *candidates);

/* The log of a's speed over b's, in the whole work. Both must be in view. */
Estimate candidates_compare(const Candidates *candidates, const Candidate *a, const Candidate *b);

/* The covariance of that with the log of the speed of `other` in one stream. */
double candidates_link(const Candidates *candidates, const Candidate *a, const Candidate *b,
                       const Candidate *other, size_t stream);

/* The variance of the log of a's speed over b's, in one stream. */
double candidates_variance(const Candidates *candidates, const Candidate *a, const Candidate *b,
                           size_t stream);

/* Whether `a` has more of some knob with a cost than both `b` and the defaults have. */
bool setting_costs_more(Setting a, Setting b);
bool setting_is_costly(Setting setting);
