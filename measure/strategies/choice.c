#include "measure/strategies/search.h"

/* What a challenger must prove: a lead of `margin`, in logs, even if its estimate is too high by
 * `caution` standard deviations. */
typedef struct Threshold {
    double margin, caution;
} Threshold;

/* A smaller gain is not worth a different answer on each node. The first step to more threads or
 * memory than the defaults take must gain more. */
#define USUAL_MARGIN 0.02
#define USUAL_CAUTION 0.5
#define COSTLY_MARGIN 0.03
#define COSTLY_CAUTION 0.8

/* Changing a deployed setting is work, and its challenger is the best of dozens of tries. But a
 * cost that buys nothing is not kept: a cheaper setting need only prove that it loses under 1%. */
#define STANDING_MARGIN 0.025
#define STANDING_CAUTION 3.0
#define CHEAPER_MARGIN (-0.01)

/* A setting must not win for being little known. So the caution against its challenger is less by
 * this much, times the challenger's share of their trials. */
#define LITTLE_KNOWN_PENALTY 0.7

/* See find_likely_gain(). Beyond its margin, a challenger must be expected to gain this much. A
 * costly one must gain the second figure more, since a few pairs cannot prove little. */
#define LIKELY_GAIN 0.02
#define UNPROVABLE_GAIN 0.015

static Threshold threshold_of(const Candidates *candidates, const Candidate *challenger,
                              const Candidate *holder) {
    bool costlier = setting_costs_more(challenger->setting, holder->setting);
    if (holder == candidates->standing) {
        bool cheaper = !costlier && setting_costs_more(holder->setting, challenger->setting);
        return (Threshold){.margin = cheaper ? CHEAPER_MARGIN : STANDING_MARGIN,
                           .caution = STANDING_CAUTION};
    }
    if (!costlier || setting_is_costly(holder->setting))
        return (Threshold){.margin = USUAL_MARGIN, .caution = USUAL_CAUTION};
    return (Threshold){.margin = COSTLY_MARGIN, .caution = COSTLY_CAUTION};
}

double choice_margin(const Candidates *candidates, const Candidate *challenger,
                     const Candidate *holder) {
    return threshold_of(candidates, challenger, holder).margin;
}

bool choice_prefers(const Candidates *candidates, const Candidate *a, const Candidate *b) {
    return b != candidates->standing && (a == candidates->standing || a < b);
}

/* The standing setting and the defaults get the benefit of all doubt. */
static double penalty_of(const Candidates *candidates, const Candidate *challenger,
                         const Candidate *holder) {
    if (holder == candidates->standing || setting_is_default(holder->setting))
        return 0;
    double own = candidate_all_trials(candidates, holder);
    double other = candidate_all_trials(candidates, challenger);
    return LITTLE_KNOWN_PENALTY * other / (own + other);
}

static bool may_enter(const Candidates *candidates, const Candidate *candidate, Contest contest) {
    if (!candidate_is_known(candidates, candidate) || candidate->refuted)
        return false;
    if (contest == CONTEST_OF_ALL || candidate == candidates->standing)
        return true;
    if (contest == CONTEST_WITHOUT_COST)
        return !setting_is_costly(candidate->setting);
    return setting_is_default(candidate->setting);
}

bool choice_is_beaten(const Candidates *candidates, const Candidate *holder, Contest contest) {
    FOR_EACH(challenger, *candidates) {
        if (challenger == holder || !may_enter(candidates, challenger, contest))
            continue;
        Estimate lead = candidates_compare(candidates, challenger, holder);
        Threshold threshold = threshold_of(candidates, challenger, holder);
        double caution = threshold.caution - penalty_of(candidates, challenger, holder);
        if (lead.mean - caution * lead.sd > threshold.margin)
            return true;
    }
    return false;
}

static bool can_hold(const Candidates *candidates, const Candidate *holder, Contest contest) {
    return may_enter(candidates, holder, contest) && !choice_is_beaten(candidates, holder, contest);
}

Candidate *choice_find_pick(const Candidates *candidates, Contest contest) {
    if (can_hold(candidates, candidates->standing, contest))
        return candidates->standing;
    FOR_EACH(holder, *candidates)
        if (can_hold(candidates, holder, contest))
            return holder;
    return NULL;
}

static bool is_tried_in_every_stream(const Candidates *candidates, const Candidate *candidate) {
    FOR_EACH_STREAM(s, candidates->sweep)
        if (candidate_trials(candidates, candidate, s) == 0 && !candidates->closed[s])
            return false;
    return true;
}

/* The defaults leave the time for fresh pairs unused, so a likely gain may as well be tested. */
static Candidate *find_likely_gain(const Candidates *candidates) {
    Candidate *found = candidates->pick;
    double most = LIKELY_GAIN;
    FOR_EACH(challenger, *candidates) {
        if (!candidate_is_known(candidates, challenger))
            continue;
        double excess = challenger->score - candidates->pick->score -
                        choice_margin(candidates, challenger, candidates->pick);
        if (setting_is_costly(challenger->setting))
            excess -= UNPROVABLE_GAIN;
        if (excess > most) {
            most = excess;
            found = challenger;
        }
    }
    return found;
}

void choice_conclude(Candidates *candidates) {
    const Candidate *pick = candidates->pick;
    if (pick == candidates->standing)
        return;
    if (setting_is_default(pick->setting)) {
        if (!candidates->sweep->workload->confirms)
            candidates->pick = find_likely_gain(candidates);
        return;
    }
    if (is_tried_in_every_stream(candidates, pick))
        return;
    FOR_EACH(holder, *candidates)
        if (is_tried_in_every_stream(candidates, holder) &&
            !setting_costs_more(holder->setting, pick->setting) &&
            can_hold(candidates, holder, CONTEST_OF_ALL)) {
            candidates->pick = holder;
            return;
        }
}

void choice_update(Candidates *candidates) {
    Candidate *leader = NULL;
    FOR_EACH(candidate, *candidates)
        if (candidate_is_known(candidates, candidate) &&
            (!leader || candidate->score > leader->score))
            leader = candidate;
    candidates->leader = leader;
    /* Leads are estimated pair by pair, so in rare cases every setting is beaten by another. */
    candidates->pick = choice_find_pick(candidates, CONTEST_OF_ALL) ?: leader;
}
