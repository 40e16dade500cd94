#include "daemon/worker/strategies/benefit.h"

/* A pick that another sweep would not repeat is as bad as one that is this much too slow. */
#define CHANGED_ANSWER_LOSS 0.02

/* Each further trial of a setting tells less: the benefit falls as this power of their number. */
#define REPEAT_POWER 0.4

/* A stream seldom holds a surprise for a setting that it does not hold for those near the pick. */
#define FAR_UNTRIED_SHARE 0.05

/* One trial is no ground for giving up a setting near the pick. */
#define SECOND_CHANCE_BENEFIT 0.003

/* For a setting that has had no trial. */
#define NEAR_BENEFIT 0.02
#define PLAINER_BENEFIT 0.004
#define LISTED_BENEFIT 0.001
#define MOST_TREND_BENEFIT 0.1

/* A step of a knob is expected to repeat this share of the step before it, give or take half. */
#define TREND_SHARE 0.7
#define TREND_SD 0.02
#define BLIND_STEP_SD 0.13 /* With no step before it. */

static bool is_step_from(const Candidate *from, const Candidate *to) {
    for (size_t step = 0; step < STEPS; step++)
        if (from->steps[step] == to)
            return true;
    return false;
}

static bool is_near(const Choice *choice, const Candidate *candidate) {
    return candidate->guess > 0 || candidate == choice->leader ||
           is_step_from(choice->pick, candidate) || is_step_from(choice->leader, candidate);
}

/* The mean of what a normal variable exceeds 0 by, counting 0 where it does not. */
static double expected_excess(double mean, double sd) {
    return sd * normal_density(mean / sd) + mean * normal_below(mean / sd);
}

/* What settling a contest is worth: the loss if it is now judged wrongly, by the chance of that. */
static double benefit_of_contest(const Candidates *candidates, const Choice *choice,
                                 const Candidate *challenger, const Candidate *holder,
                                 size_t stream) {
    Lead lead = candidates_compare(candidates, challenger, holder);
    if (lead.sd == 0)
        return 0;
    double clearance = fabs(lead.mean - choice_margin(choice, challenger, holder));
    double loss = expected_excess(-clearance, lead.sd) +
                  CHANGED_ANSWER_LOSS * normal_below(-clearance / lead.sd);
    return loss * lead.doubt_shares[stream];
}

/* A plainer setting than the pick must withstand the leader. Any other must beat the pick. */
static double benefit_of_known(const Candidates *candidates, const Choice *choice,
                               const Candidate *candidate, size_t stream) {
    double benefit = choice_prefers(choice, candidate, choice->pick)
                         ? benefit_of_contest(candidates, choice, choice->leader, candidate, stream)
                         : benefit_of_contest(candidates, choice, candidate, choice->pick, stream);
    if (candidate == choice->leader)
        FOR_EACH(plainer, *candidates)
            if (candidate_is_known(candidates, plainer) &&
                choice_prefers(choice, plainer, choice->pick))
                benefit = fmax(benefit,
                               benefit_of_contest(candidates, choice, candidate, plainer, stream));

    unsigned trials = candidate_trials(candidates, candidate, stream);
    benefit /= pow(trials + 1, REPEAT_POWER);
    if (trials == 0 && !is_near(choice, candidate))
        benefit *= FAR_UNTRIED_SHARE;
    if (trials == 1 && stream == candidates->guide && is_near(choice, candidate))
        benefit += SECOND_CHANCE_BENEFIT;
    return benefit;
}

static double benefit_of_untried(const Choice *choice, const Candidate *candidate) {
    if (is_near(choice, candidate))
        return NEAR_BENEFIT;
    if (!candidate->listed)
        return 0;
    return choice_prefers(choice, candidate, choice->pick) ? PLAINER_BENEFIT : LISTED_BENEFIT;
}

/* Where a knob's last step gained, its next may gain again. */
static void follow_trends(const Candidates *candidates, const Choice *choice, const Candidate *from,
                          double *benefits) {
    double from_lead = candidates_compare(candidates, from, choice->leader).mean;
    for (size_t step = 0; step < STEPS; step++) {
        const Candidate *to = from->steps[step];
        const Candidate *back = from->steps[step ^ 1];
        if (!to || to->tried || to->failed)
            continue;
        double lead = from_lead - choice_margin(choice, to, choice->pick);
        double sd = BLIND_STEP_SD;
        if (candidate_is_known(candidates, back)) {
            double trend = candidates_compare(candidates, from, back).mean;
            lead += TREND_SHARE * trend;
            sd = TREND_SD + fabs(trend) / 2;
        }
        double *benefit = &benefits[to - candidates->items];
        *benefit = fmax(*benefit, fmin(expected_excess(lead, sd), MOST_TREND_BENEFIT));
    }
}

void benefit_of_trials(const Candidates *candidates, const Choice *choice, size_t stream,
                       double *ret) {
    bool explores = stream == candidates->guide;
    memset(ret, 0, candidates->n * sizeof *ret);
    FOR_EACH(candidate, *candidates)
        if (explores && candidate_is_known(candidates, candidate))
            follow_trends(candidates, choice, candidate, ret);
    for (size_t i = 0; i < candidates->n; i++) {
        const Candidate *candidate = &candidates->items[i];
        if (candidate_is_known(candidates, candidate))
            ret[i] = benefit_of_known(candidates, choice, candidate, stream);
        else if (explores && !candidate->failed)
            ret[i] += benefit_of_untried(choice, candidate);
    }
}
