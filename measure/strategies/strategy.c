/* The order of the phases of a sweep, and the warnings that come of them. */
#include "measure/strategies/strategy.h"

#include <assert.h>

#include "measure/strategies/confirm.h"
#include "measure/strategies/gain.h"
#include "measure/strategies/grid.h"
#include "measure/strategies/proof.h"
#include "measure/strategies/saturate.h"
#include "measure/strategies/search.h"
#include "stats/loss.h"

/* The long budgets of a grid and of a sustained sweep are meant for their first phase. */
#define LATE_SEARCH_USEC (40 * SEC)

/* Against fresh pairs, the search's lead counts as less sure by this share of itself. */
#define SEARCH_DOUBT 0.3

/* A pick that runs at less than this share of its peak in the search is past a cliff. */
#define THROTTLED_SHARE 0.2

/* A rate is rough if its interval reaches this far above it. */
#define NOISY_RATIO 1.15

static bool runs_grid(const JobSpec *job) {
    return job->exhaustive || grid_size(&job->grid) > 0;
}

/* Whoever lists a value expects it to be tried, and no prior foresees one that fails. So these
 * guesses have each value of each knob, in shuffled company: a Latin hypercube. */
static void guess_every_value(Candidates *candidates) {
    const KnobSet *knobs = candidates->items[0].setting.knobs;
    size_t most = 1;
    for (size_t k = 0; k < knobs->n; k++)
        most = MAX(most, knob_count_searched(&knobs->items[k]));
    AUTO_FREE Setting *settings = must(calloc(most, sizeof *settings));
    for (size_t k = 0; k < knobs->n; k++) {
        size_t count = MAX(knob_count_searched(&knobs->items[k]), 1U);
        AUTO_FREE size_t *order = runner_shuffle(candidates->sweep->runner, count);
        for (size_t i = 0; i < most; i++)
            settings[i].values[k] = (uint32_t)order[i % count];
    }
    for (size_t i = 0; i < most; i++) {
        settings[i].knobs = knobs;
        Candidate *guess = candidates_find(candidates, settings[i]);
        if (guess && !guess->guess)
            guess->guess = MAX_GUESSES + 2 + (unsigned)i;
    }
}

/* The standing setting is measured first, and then the workload's own guesses. */
static void add_guesses(Candidates *candidates) {
    const OpenWorkload *workload = candidates->sweep->workload;
    for (unsigned i = 0; i < MAX_GUESSES && !runs_grid(candidates->sweep->runner->job); i++) {
        Candidate *guess = candidates_find(candidates, workload->guesses[i]);
        if (guess)
            guess->guess = i + 2;
    }
    if (workload->run_usec)
        guess_every_value(candidates);
    if (candidates->standing)
        candidates->standing->guess = 1;
    FOR_EACH(candidate, *candidates)
        if (candidate->guess > 0)
            candidates_add_to_view(candidates, candidate);
}

static int choose(Candidates *candidates, Explanation *explanation) {
    Sweep *sweep = candidates->sweep;
    const JobSpec *job = sweep->runner->job;
    uint64_t search_usec = MAX_TIME_USEC;
    int r = 0;
    if (runs_grid(job)) {
        r = grid_run(candidates, &explanation->tried);
        search_usec = LATE_SEARCH_USEC;
    } else if (job->workload.mode == MODE_SUSTAINED) {
        r = saturate_until_settled(sweep, sweep->runner->plan->bulk);
        search_usec = LATE_SEARCH_USEC;
    }
    if (r < 0)
        return r;
    add_guesses(candidates);
    r = search_run(candidates, search_usec, &explanation->ending);
    explanation->tried = MAX(explanation->tried, (uint32_t)candidates->n_tried);
    return r;
}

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

/* Noise unlike any that the fit knows can mislead the search, and then the fresh pairs show it. A
 * costly pick must prove its gain. Any other is dropped if its whole interval is behind. A new one
 * is also dropped if the pairs and the search together put it behind, each weighted by its
 * precision. Past a cliff, a trial's rate depends on how far the cache had drained, so it cannot
 * overrule the pick. */
static bool holds_up(const Candidates *candidates, const Candidate *defaults, Ratio gain) {
    if (setting_is_costly(candidates->pick->setting))
        return is_faster(gain, 1, 1);
    if (gain.ratio == 0 || is_past_cliff(candidates))
        return true;
    if (is_slower(gain, 1, 1))
        return false;
    if (candidates->pick == candidates->standing)
        return true;
    Estimate lead = candidates_compare(candidates, candidates->pick, defaults);
    double search_sd = lead.sd + SEARCH_DOUBT * fabs(lead.mean);
    double pairs_sd = log(gain.high / gain.ratio) / 2;
    return lead.mean * square(pairs_sd) + log(gain.ratio) * square(search_sd) >= 0;
}

/* Measures the pick's gain. A pick that does not hold up gives way: a costly one to the best that
 * costs nothing, and that to the defaults. A user's grid without the defaults has no such way out.
 */
static int settle_pick(Candidates *candidates, Ratio *ret_gain) {
    Sweep *sweep = candidates->sweep;
    Setting base = knobs_defaults(candidates->pick->setting.knobs);
    Candidate *defaults = candidates_find(candidates, base);
    if (!sweep->runner->plan->defaults_fit || (defaults && defaults->failed))
        return 0;
    bool can_give_way = candidate_is_known(candidates, defaults);
    while (candidates->pick != defaults) {
        bool costly = setting_is_costly(candidates->pick->setting);
        Demand demand = costly ? DEMAND_PROOF : DEMAND_NO_LOSS;
        int r = gain_measure(sweep, candidates->pick->setting, base,
                             can_give_way ? demand : DEMAND_NOTHING, ret_gain);
        if (r < 0 || !can_give_way || holds_up(candidates, defaults, *ret_gain))
            return r;
        Candidate *next = costly ? choice_find_pick(candidates, CONTEST_WITHOUT_COST) : NULL;
        assert(defaults);
        candidates->pick = next ?: defaults;
        candidates_follow(candidates);
    }
    *ret_gain = (Ratio){.ratio = 1, .low = 1, .high = 1};
    return 0;
}

static bool has_rough_rate(const Sweep *sweep, const StrategyResult *result) {
    FOR_EACH_STREAM(s, sweep)
        if ((double)result->rates[s].high > NOISY_RATIO * (double)result->rates[s].bytes_per_second)
            return true;
    return false;
}

static int confirm(Candidates *candidates, StrategyResult *result) {
    Sweep *sweep = candidates->sweep;
    int r = settle_pick(candidates, &result->gain);
    if (r == 0)
        r = confirm_rates(sweep, candidates->pick->setting, false, result->rates);
    if (r < 0)
        return r;
    /* Rough rates show in their intervals. They need action only if the choice is in doubt too. */
    if (result->explanation.ending == ENDING_BUDGET && has_rough_rate(sweep, result) &&
        !warned(&sweep->runner->warnings, "unsettled"))
        runner_warn(sweep->runner, "noisy",
                    "the device's speed varied so much that the budgets ran out before the "
                    "choice was settled; a longer --time makes it surer");
    if (result->gain.ratio == 0)
        runner_warn(sweep->runner, "no_gain",
                    "%s's defaults could not be measured within the limits, so the gain is unknown",
                    knobs_program(candidates->pick->setting.knobs));
    return 0;
}

int strategy_search(Runner *runner, const OpenWorkload *workload, Setting standing,
                    StrategyResult *ret, Error *error) {
    CLEANUP(sweep_done) Sweep sweep;
    sweep_init(&sweep, runner, workload, error);
    sweep_keep_rate_bytes(&sweep);
    /* A program's user says what is in use now, and that is its default. */
    CLEANUP(candidates_freep)
    Candidates *candidates = candidates_new(&sweep, runs_grid(runner->job),
                                            workload->run_usec ? (Setting){0} : standing);

    StrategyResult result = {0};
    int r = choose(candidates, &result.explanation);
    if (r < 0)
        return r;
    if (workload->run_usec)
        r = proof_simplify(candidates);
    if (r < 0)
        return r;
    const Candidate *first_pick = candidates->pick;
    if (workload->run_usec)
        r = proof_measure_gain(candidates, &result.gain);
    else if (!workload->confirms)
        r = confirm(candidates, &result);
    if (r < 0)
        return r;
    result.setting = candidates->pick->setting;
    result.sustained = runner->refill.cliff;

    const Candidate *unproven = first_pick == candidates->pick ? NULL : first_pick;
    if (unproven && setting_is_default(result.setting))
        result.explanation.displaced = unproven->setting;
    explain_choice(candidates, unproven, &result.explanation);
    *ret = result;
    return 0;
}
