/* The order of the phases of a sweep, and the warnings that come of them. */
#include "measure/strategies/strategy.h"

#include "measure/strategies/confirm.h"
#include "measure/strategies/grid.h"
#include "measure/strategies/proof.h"
#include "measure/strategies/saturate.h"
#include "measure/strategies/search.h"

/* The long budgets of a grid and of a sustained sweep are meant for their first phase. */
#define LATE_SEARCH_USEC (40 * SEC)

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
    bool has_grid = runs_grid(candidates->sweep->runner->job);
    for (unsigned i = 0; i < MAX_GUESSES && !has_grid; i++) {
        Candidate *guess = candidates_find_nearest(candidates, workload->guesses[i]);
        if (guess && !guess->guess)
            guess->guess = i + 2;
    }
    candidates->may_plateau = workload->guesses_surround_defaults && !has_grid;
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

static bool has_rough_rate(const Sweep *sweep, const StrategyResult *result) {
    FOR_EACH_STREAM(s, sweep)
        if ((double)result->rates[s].high > NOISY_RATIO * (double)result->rates[s].bytes_per_second)
            return true;
    return false;
}

static int confirm(Candidates *candidates, StrategyResult *result) {
    Sweep *sweep = candidates->sweep;
    int r = settle_pick(candidates, &result->explanation.ending, &result->gain);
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
