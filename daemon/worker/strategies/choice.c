#include "daemon/worker/strategies/choice.h"

/* What a challenger must prove: a lead of `margin`, in logs, even if its estimate is too kind by
 * `caution` standard deviations. */
typedef struct Burden {
    double margin, caution;
} Burden;

/* A smaller gain is not worth a different answer on each node. More threads or more memory must
 * buy more, and the first step away from what the defaults cost must buy the most. */
#define PLAIN_MARGIN 0.02
#define PLAIN_CAUTION 1.0
#define COSTLIER_MARGIN 0.02
#define COSTLIER_CAUTION 1.0
#define COSTLY_MARGIN 0.025
#define COSTLY_CAUTION 1.3

/* Changing a deployed setting is work, and its challenger is the best of dozens of tries. But a
 * cost that buys nothing is not kept: a cheaper setting need only prove that it loses under 1%. */
#define STANDING_MARGIN 0.025
#define STANDING_CAUTION 3.0
#define CHEAPER_MARGIN (-0.01)

/* Under heavy noise nothing can be proven, and a plain answer is not worth a large likely loss. So
 * the doubt counts only up to this against a challenger that has had so many trials. */
#define MOST_DOUBT 0.04
#define TRIALS_TO_TRUST 3

/* In standard deviations, so that one lucky trial does not make a leader. */
#define LEADER_CAUTION 0.5

static Burden burden_of(const Choice *choice, const Candidate *challenger,
                        const Candidate *holder) {
    bool costlier = setting_costs_more(challenger->setting, holder->setting);
    if (holder == choice->standing) {
        bool cheaper = !costlier && setting_costs_more(holder->setting, challenger->setting);
        return (Burden){.margin = cheaper ? CHEAPER_MARGIN : STANDING_MARGIN,
                        .caution = STANDING_CAUTION};
    }
    if (!costlier)
        return (Burden){.margin = PLAIN_MARGIN, .caution = PLAIN_CAUTION};
    if (setting_is_costly(holder->setting))
        return (Burden){.margin = COSTLIER_MARGIN, .caution = COSTLIER_CAUTION};
    return (Burden){.margin = COSTLY_MARGIN, .caution = COSTLY_CAUTION};
}

double choice_margin(const Choice *choice, const Candidate *challenger, const Candidate *holder) {
    return burden_of(choice, challenger, holder).margin;
}

bool choice_prefers(const Choice *choice, const Candidate *a, const Candidate *b) {
    return b != choice->standing && (a == choice->standing || a < b);
}

/* The standing setting and the defaults get the benefit of all doubt. Any other holder gets none
 * for being little known itself, or it would win by having had few trials. */
static double doubt_against(const Choice *choice, const Candidates *candidates,
                            const Candidate *challenger, const Candidate *holder, Lead lead) {
    if (holder == choice->standing || setting_is_default(holder->setting))
        return lead.sd;
    double own = candidate_trials(candidates, holder, candidates->guide);
    double other = candidate_trials(candidates, challenger, candidates->guide);
    double doubt = lead.sd * sqrt(own / (own + other));
    return other >= TRIALS_TO_TRUST ? fmin(doubt, MOST_DOUBT) : doubt;
}

static bool is_beaten(const Choice *choice, const Candidates *candidates, const Candidate *holder,
                      Contest contest) {
    FOR_EACH(challenger, *candidates) {
        if (challenger == holder || !candidate_is_contender(candidates, challenger, contest))
            continue;
        Lead lead = candidates_compare(candidates, challenger, holder);
        Burden burden = burden_of(choice, challenger, holder);
        if (lead.mean -
                burden.caution * doubt_against(choice, candidates, challenger, holder, lead) >
            burden.margin)
            return true;
    }
    return false;
}

bool choice_is_beaten(const Choice *choice, const Candidates *candidates, const Candidate *holder) {
    return is_beaten(choice, candidates, holder, CONTEST_OF_ALL);
}

static bool can_hold(const Choice *choice, const Candidates *candidates, const Candidate *holder,
                     Contest contest) {
    return candidate_is_contender(candidates, holder, contest) &&
           !is_beaten(choice, candidates, holder, contest);
}

static Candidate *find_pick(const Choice *choice, const Candidates *candidates, Contest contest) {
    if (can_hold(choice, candidates, choice->standing, contest))
        return choice->standing;
    FOR_EACH(holder, *candidates)
        if (can_hold(choice, candidates, holder, contest))
            return holder;
    return NULL;
}

Candidate *choice_without_cost(const Choice *choice, const Candidates *candidates) {
    return find_pick(choice, candidates, CONTEST_WITHOUT_COST);
}

static bool is_tried_in_every_stream(const Candidates *candidates, const Candidate *candidate) {
    FOR_EACH_STREAM(s, candidates->sweep)
        if (candidate_trials(candidates, candidate, s) == 0 && !candidates->closed[s])
            return false;
    return true;
}

void choice_conclude(Choice *choice, const Candidates *candidates) {
    const Candidate *pick = choice->pick;
    if (pick == choice->standing || setting_is_default(pick->setting) ||
        is_tried_in_every_stream(candidates, pick))
        return;
    FOR_EACH(holder, *candidates)
        if (is_tried_in_every_stream(candidates, holder) &&
            !setting_costs_more(holder->setting, pick->setting) &&
            can_hold(choice, candidates, holder, CONTEST_OF_ALL)) {
            choice->pick = holder;
            return;
        }
}

static Candidate *find_leader(const Candidates *candidates, Candidate *leader) {
    if (!candidate_is_contender(candidates, leader, CONTEST_OF_ALL))
        leader = NULL;
    FOR_EACH(challenger, *candidates) {
        if (!candidate_is_contender(candidates, challenger, CONTEST_OF_ALL))
            continue;
        if (!leader)
            leader = challenger;
        Lead lead = candidates_compare(candidates, challenger, leader);
        if (lead.mean > LEADER_CAUTION * lead.sd)
            leader = challenger;
    }
    return leader;
}

void choice_update(Choice *choice, const Candidates *candidates) {
    choice->leader = find_leader(candidates, choice->leader);
    /* Leads are estimated pair by pair, so in rare cases every setting is beaten by another. */
    choice->pick = find_pick(choice, candidates, CONTEST_OF_ALL) ?: choice->leader;
}
