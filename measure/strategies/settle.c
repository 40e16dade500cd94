#include <assert.h>

#include "measure/strategies/gain.h"
#include "measure/strategies/search.h"
#include "stats/loss.h"

/* Against fresh pairs, the search's lead counts as less sure by this share of itself. */
#define SEARCH_DOUBT 0.3

/* A new pick that costs nothing must still lead the defaults by this much, in logs, after so many
 * standard deviations are taken off. Asking for full proof would lose large gains on slow drives.
 */
#define LEAST_LEAD 0.012
#define LEAD_CAUTION 0.7

/* An earlier answer with a cost stays while it may gain this much. */
#define LEAST_COSTLY_GAIN 1.03

/* A pick that runs at less than this share of its peak in the search is past a cliff. */
#define THROTTLED_SHARE 0.2

/* A sweep that changes nothing could not tell, if a gain this large lies within an interval. */
#define MISSED_GAIN 1.06

static bool is_past_cliff(const Candidates *candidates) {
    const Sweep *sweep = candidates->sweep;
    FOR_EACH_STREAM(s, sweep) {
        double latest = sweep->latest_speeds[s];
        double peak = fit_peak_speed(&candidates->fits[s], candidates->pick->number);
        if (candidates->closed[s] || (latest > 0 && latest < THROTTLED_SHARE * peak))
            return true;
    }
    return false;
}

/* The pick's lead over the defaults, by the search and the fresh pairs together, each weighted by
 * its precision. Past a cliff, a trial's rate depends on how far the cache had drained, so the
 * pairs then count for nothing. */
static Estimate pooled_lead(const Candidates *candidates, const Candidate *defaults, Ratio gain) {
    Estimate lead = candidates_compare(candidates, candidates->pick, defaults);
    lead.sd += SEARCH_DOUBT * fabs(lead.mean);
    if (gain.ratio == 0 || is_past_cliff(candidates))
        return lead;
    double pairs_sd = log(gain.high / gain.ratio) / 2;
    double weight = square(lead.sd) / (square(lead.sd) + square(pairs_sd));
    return (Estimate){.mean = lead.mean + weight * (log(gain.ratio) - lead.mean),
                      .sd = sqrt(weight) * pairs_sd};
}

/* Noise unlike any that the fit knows can mislead the search, and then the fresh pairs show it. */
static bool holds_up(const Candidates *candidates, const Candidate *defaults, Ratio gain) {
    bool costly = setting_is_costly(candidates->pick->setting);
    bool can_refute = gain.ratio > 0 && !is_past_cliff(candidates);
    if (candidates->pick == candidates->standing)
        return !can_refute || gain.high >= (costly ? LEAST_COSTLY_GAIN : 1);
    if (costly)
        return is_faster(gain, 1, 1);
    if (can_refute && is_slower(gain, 1, 1))
        return false;
    Estimate lead = pooled_lead(candidates, defaults, gain);
    return lead.mean - LEAD_CAUTION * lead.sd > LEAST_LEAD;
}

/* Lets picks that do not hold up give way: a costly one to the best that costs nothing, and that to
 * the standing setting or the defaults. Gives the first that was neither proven nor disproven. */
static int test_picks(Candidates *candidates, Candidate *defaults, Ratio *ret_gain,
                      const Candidate **ret_doubtful) {
    Contest contest = CONTEST_WITHOUT_COST;
    while (candidates->pick != defaults) {
        Candidate *pick = candidates->pick;
        bool costly = setting_is_costly(pick->setting);
        int r = gain_measure(candidates->sweep, pick->setting, defaults->setting,
                             costly ? DEMAND_PROOF : DEMAND_NO_LOSS, ret_gain);
        if (r < 0 || holds_up(candidates, defaults, *ret_gain))
            return r;
        pick->refuted = true;
        if (!*ret_doubtful && (ret_gain->ratio == 0 || ret_gain->high > MISSED_GAIN))
            *ret_doubtful = pick;
        if (!costly)
            contest = CONTEST_OF_NO_OTHER;
        candidates->pick = choice_find_pick(candidates, contest) ?: defaults;
        candidates_follow(candidates);
    }
    *ret_gain = (Ratio){.ratio = 1, .low = 1, .high = 1};
    return 0;
}

/* The setting that the search left with the best chance of a large gain over the pick, or NULL. */
static const Candidate *find_open_rival(const Candidates *candidates) {
    const Candidate *found = NULL;
    double highest = log(MISSED_GAIN);
    FOR_EACH(rival, *candidates) {
        if (!candidate_is_in_play(candidates, rival) || rival->refuted)
            continue;
        Estimate lead = candidates_compare(candidates, rival, candidates->pick);
        if (lead.mean + lead.sd > highest) {
            highest = lead.mean + lead.sd;
            found = rival;
        }
    }
    return found;
}

static void warn_if_undecided(const Candidates *candidates, const Candidate *doubtful,
                              Ending *ending) {
    const Candidate *pick = candidates->pick;
    bool is_default = setting_is_default(pick->setting);
    if (!is_default && pick != candidates->standing)
        return;
    doubtful = doubtful ?: find_open_rival(candidates);
    if (!doubtful)
        return;
    *ending = ENDING_BUDGET;
    runner_warn(candidates->sweep->runner, "undecided",
                "the sweep could not tell whether another setting (%s) is faster, so %s; raise "
                "--time or --max-write to find out",
                SETTING_TEXT(doubtful->setting),
                is_default ? "the defaults stay" : "the earlier answer stays");
}

int settle_pick(Candidates *candidates, Ending *ending, Ratio *ret_gain) {
    Sweep *sweep = candidates->sweep;
    Setting base = knobs_defaults(candidates->pick->setting.knobs);
    Candidate *defaults = candidates_find(candidates, base);
    if (!sweep->runner->plan->defaults_fit || (defaults && defaults->failed))
        return 0;
    /* A user's grid without the defaults has nothing to give way to. */
    if (!candidate_is_known(candidates, defaults))
        return gain_measure(sweep, candidates->pick->setting, base, DEMAND_NOTHING, ret_gain);
    assert(defaults);
    const Candidate *doubtful = NULL;
    int r = test_picks(candidates, defaults, ret_gain, &doubtful);
    if (r == 0)
        warn_if_undecided(candidates, doubtful, ending);
    return r;
}
