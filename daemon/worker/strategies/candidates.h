/* The settings that a search chooses among, and what its trials say of them. */
#pragma once

#include "daemon/worker/strategies/fit.h"
#include "daemon/worker/strategies/sweep.h"

/* A step down and a step up for each knob. */
enum { STEPS = 2 * MAX_KNOBS };

typedef struct Candidate {
    Setting setting;
    bool listed;    /* It is worth a cheap trial even if nothing points to it. */
    unsigned guess; /* If it is among the first guesses, its place there, from 1. */
    bool failed;
    double peak_speed; /* Of its fastest trial in the guide. */

    bool tried; /* It has a number in the fits, and its steps are known. */
    size_t number;
    struct Candidate *steps[STEPS]; /* The nearest candidate in each direction, or NULL. */
} Candidate;

typedef struct Candidates {
    Sweep *sweep;
    Candidate *items; /* From the plainest, so of two pointers the lower is the plainer. */
    size_t n, n_tried;

    Fit fits[MAX_STREAMS];
    /* The stream in which every setting is tried first. It foretells the others. */
    size_t guide;
    /* What the device has been seen to reach in the guide. */
    double peak_speed, peak_speed_without_cost;
    /* A stream that fell off a cliff, where all good settings look alike. It gets no more trials.
     */
    bool closed[MAX_STREAMS];
} Candidates;

/* How much faster one setting is than another over the whole work, in logs. */
typedef struct Lead {
    double mean, sd;
    double doubt_shares[MAX_STREAMS]; /* Each stream's share of the variance. */
} Lead;

/* Takes the plan's candidates. Unless `all`, they are only those on the workload's shortlist, and
 * `standing`. */
int candidates_new(Sweep *sweep, bool all, Setting standing, Candidates **ret);
void candidates_free(Candidates *candidates);
DEFINE_CLEANUP(Candidates *, candidates_free)

/* NULL if the setting is not a candidate. */
Candidate *candidates_find(const Candidates *candidates, Setting setting);

/* Notes a trial. candidates_learn() must follow before the estimates are used again. */
void candidates_observe(Candidates *candidates, Candidate *candidate, size_t stream,
                        const Sample *sample);

/* Fits a stream's trials, and writes the sweep's history of it anew. */
int candidates_learn(Candidates *candidates, size_t stream);

unsigned candidate_trials(const Candidates *candidates, const Candidate *candidate, size_t stream);
unsigned candidate_all_trials(const Candidates *candidates, const Candidate *candidate);

/* Whether there is an estimate of it, and it has not failed. */
bool candidate_is_known(const Candidates *candidates, const Candidate *candidate);

typedef enum Contest { CONTEST_OF_ALL, CONTEST_WITHOUT_COST } Contest;

/* Whether it is known, may enter, and has been fast enough to win. The fastest that may enter is.
 */
bool candidate_is_contender(const Candidates *candidates, const Candidate *candidate,
                            Contest contest);

/* Its own speed if that was measured, and else that of the best setting so far. */
double candidate_speed(const Candidates *candidates, const Candidate *candidate, size_t stream);

/* Both must be known. */
Lead candidates_compare(const Candidates *candidates, const Candidate *a, const Candidate *b);

/* Whether `a` has more of some knob with a cost than both `b` and the defaults have. */
bool setting_costs_more(Setting a, Setting b);
bool setting_is_costly(Setting setting);
