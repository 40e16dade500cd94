#include "measure/strategies/search.h"

/* A pick that another sweep would not repeat is as bad as one that is this much too slow. */
#define CHANGED_ANSWER_LOSS 0.025

/* The surface can be too sure of itself: this often, its errors are so many times as large. */
#define OVERSURE_CHANCE 0.1
#define OVERSURE_FACTOR 2.5

/* What a trial tells of other settings rests on the prior, so it counts for only this share. That
 * of a slow setting counts for less still, as this power of its share of the pick's speed. */
#define INDIRECT_SHARE 0.25
#define INDIRECT_POWER 3.0

#define NEGLIGIBLE_STAKE 1e-6

/* A first trial in a stream can show what the prior lacks. These are its benefits for a setting
 * that would be the pick if it had had one, and for one that is a step from the pick. */
#define WOULD_BE_PICK_BENEFIT 0.02
#define NEAR_BENEFIT 0.002
#define LEAST_NEAR_LEAD (-0.2)

/* For any setting, it is also this share of its lead over the pick in the primary stream, plus the
 * slack. */
#define PRIMARY_LEAD_SHARE 0.01
#define PRIMARY_LEAD_SLACK 0.03

/* The mean of what a normal variable exceeds 0 by, counting 0 where it does not. */
static double expected_excess(double mean, double sd) {
    return sd * normal_density(mean / sd) + mean * normal_below(mean / sd);
}

static double loss_if_unsettled(double clearance, double sd) {
    return expected_excess(-clearance, sd) + CHANGED_ANSWER_LOSS * normal_below(-clearance / sd);
}

/* Settling a contest is worth the loss if it is now judged wrongly, by the chance of that. A trial
 * of any setting earns the share of the contest's variance that it would remove. This adds that to
 * each setting's relevance, times the variance of the trial's result. */
static void add_contest(Candidates *candidates, const Candidate *challenger,
                        const Candidate *holder, size_t stream) {
    Estimate lead = candidates_compare(candidates, challenger, holder);
    if (lead.sd == 0)
        return;
    double clearance = fabs(lead.mean - choice_margin(candidates, challenger, holder));
    double stake = (1 - OVERSURE_CHANCE) * loss_if_unsettled(clearance, lead.sd) +
                   OVERSURE_CHANCE * loss_if_unsettled(clearance, OVERSURE_FACTOR * lead.sd);
    if (stake < NEGLIGIBLE_STAKE)
        return;
    double pick_link = candidates_link(candidates, challenger, holder, candidates->pick, stream);
    FOR_EACH(rival, *candidates) {
        if (!candidate_is_in_view(rival))
            continue;
        double link = candidates_link(candidates, challenger, holder, rival, stream) - pick_link;
        double share = 1;
        if (rival != challenger && rival != holder)
            share = INDIRECT_SHARE *
                    exp(INDIRECT_POWER * fmin(rival->score - candidates->pick->score, 0));
        rival->relevance += share * stake * square(link / lead.sd);
    }
}

void benefit_find_relevance(Candidates *candidates, size_t stream) {
    FOR_EACH(candidate, *candidates)
        candidate->relevance = 0;
    /* A simpler setting than the pick must withstand the leader. Any other must beat the pick. */
    FOR_EACH(candidate, *candidates) {
        if (!candidate_is_in_play(candidates, candidate))
            continue;
        if (choice_prefers(candidates, candidate, candidates->pick))
            add_contest(candidates, candidates->leader, candidate, stream);
        else
            add_contest(candidates, candidate, candidates->pick, stream);
    }
}

static bool is_step_from(const Candidate *from, const Candidate *to) {
    for (size_t step = 0; step < STEPS; step++)
        if (from->steps[step] == to)
            return true;
    return false;
}

/* Only a trial in the primary stream lets a setting into the choice, whatever the others showed. */
static bool would_be_pick(const Candidates *candidates, const Candidate *rival) {
    const Candidate *pick = candidates->pick;
    if (choice_prefers(candidates, rival, pick))
        return !choice_is_beaten(candidates, rival, CONTEST_OF_ALL);
    return rival->tried && rival->score - pick->score > choice_margin(candidates, rival, pick);
}

static double benefit_of_first_look(const Candidates *candidates, const Candidate *rival,
                                    size_t stream) {
    size_t primary = candidates->primary;
    double lead = log(candidate_speed(candidates, rival, primary) /
                      candidate_speed(candidates, candidates->pick, primary));
    double benefit = PRIMARY_LEAD_SHARE * fmax(lead + PRIMARY_LEAD_SLACK, 0);
    double (*window_bytes)(Setting) = candidates->sweep->workload->window_bytes;
    bool is_deep =
        window_bytes && window_bytes(rival->setting) >= window_bytes(candidates->pick->setting);
    if (is_step_from(candidates->pick, rival) && (lead > LEAST_NEAR_LEAD || is_deep))
        benefit += NEAR_BENEFIT;
    if (stream == primary && would_be_pick(candidates, rival))
        benefit += WOULD_BE_PICK_BENEFIT;
    return benefit;
}

double benefit_of_trial(const Candidates *candidates, const Candidate *rival, size_t stream,
                        double usec) {
    const Fit *fit = &candidates->fits[stream];
    if (fit->observations.n == 0)
        fit = &candidates->fits[candidates->primary];
    double variance = candidates_variance(candidates, rival, candidates->pick, stream) +
                      noise_variance(fit->noise, usec);
    double benefit = rival->relevance / variance;
    if (candidate_trials(candidates, rival, stream) == 0)
        benefit += benefit_of_first_look(candidates, rival, stream);
    return benefit;
}
