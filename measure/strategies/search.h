/* The search, which chooses among the candidates. */
#pragma once

#include "measure/strategies/candidates.h"

/* choice.c: the answer is the simplest setting that no other has been proven to beat. */

/* Finds the leader and the pick anew. They are NULL if no candidate is known. */
void choice_update(Candidates *candidates);

/* For the end of the search. A setting can stay unbeaten for having had no write trial, and such a
 * pick gives way to an unbeaten one that has had trials in every stream. The defaults give way to a
 * setting that is likely but not proven to beat them, which the fresh pairs then judge. */
void choice_conclude(Candidates *candidates);

/* Who may challenge the defaults and the standing setting. */
typedef enum Contest { CONTEST_OF_ALL, CONTEST_WITHOUT_COST, CONTEST_OF_NO_OTHER } Contest;

/* NULL if no known candidate is unbeaten. */
Candidate *choice_find_pick(const Candidates *candidates, Contest contest);

/* Whether `a` wins if neither is proven faster. */
bool choice_prefers(const Candidates *candidates, const Candidate *a, const Candidate *b);

/* The lead that `challenger` must prove over `holder`, in logs. */
double choice_margin(const Candidates *candidates, const Candidate *challenger,
                     const Candidate *holder);

/* Whether some known candidate has proven that lead over this one. */
bool choice_is_beaten(const Candidates *candidates, const Candidate *holder, Contest contest);

/* plateau.c: most drives are bound by their link, and then no setting beats the defaults. */

/* Whether that seems so on a steady drive: more bytes in flight, more requests and more threads,
 * which the workload's guesses have, all leave the speed as it is. */
bool plateau_holds(const Candidates *candidates);

/* benefit.c: what one more trial of a setting can be expected to add to the answer. */

/* Sets how relevant a trial of each candidate in this stream is to the contests still open. */
void benefit_find_relevance(Candidates *candidates, size_t stream);

/* The benefit of a trial of `usec` with that relevance, as a share of the answer's speed. It is
 * large where a likely error would change the pick by much. The rival is in view, and is not the
 * pick. */
double benefit_of_trial(const Candidates *candidates, const Candidate *rival, size_t stream,
                        double usec);

/* Runs rounds of short, shuffled trials, until more would not be worth their cost. Sets the leader
 * and the pick, and the sweep's speeds and histories. It takes no longer than `most_usec`, and
 * leaves the confirmation its part of the budgets. */
int search_run(Candidates *candidates, uint64_t most_usec, Ending *ret);

/* Measures the pick's gain in fresh trials, and replaces a pick that does not hold up. If the
 * defaults or the standing setting stay only for lack of evidence, it warns and changes `ending`.
 */
int settle_pick(Candidates *candidates, Ending *ending, Ratio *ret_gain);

/* Fills in what `tunectl show` tells of the settings that were measured. `ending`, `tried` and
 * `displaced` are set already. `unproven` is the search's own pick if it did not hold up in fresh
 * trials, and else NULL. */
void explain_choice(const Candidates *candidates, const Candidate *unproven,
                    Explanation *explanation);
