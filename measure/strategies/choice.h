/* The rule for the answer: it is the simplest setting that no other has been proven to beat. */
#pragma once

#include "measure/strategies/candidates.h"

typedef struct Choice {
    Candidate
        *standing;     /* The present recommendation, which counts as the simplest. May be NULL. */
    Candidate *leader; /* The fastest, as far as is known. */
    Candidate *pick;   /* What would be recommended now. */
} Choice;

/* Finds the leader and the pick anew. They are NULL if no candidate is known. */
void choice_update(Choice *choice, const Candidates *candidates);

/* For the end of the search. A setting can stay unbeaten for having had no write trial, and such a
 * pick gives way to an unbeaten one that has had trials in every stream. The defaults give way to a
 * setting that is likely but not proven to beat them, which the fresh pairs then judge. */
void choice_conclude(Choice *choice, const Candidates *candidates);

/* The pick among the settings that cost no more than the defaults. NULL if none is known. */
Candidate *choice_without_cost(const Choice *choice, const Candidates *candidates);

/* Whether `a` wins if neither is proven faster. */
bool choice_prefers(const Choice *choice, const Candidate *a, const Candidate *b);

/* The lead that `challenger` must prove over `holder`, in logs. */
double choice_margin(const Choice *choice, const Candidate *challenger, const Candidate *holder);

/* Whether some known candidate has proven that lead over this one. */
bool choice_is_beaten(const Choice *choice, const Candidates *candidates, const Candidate *holder);
