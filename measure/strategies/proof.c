#include "measure/strategies/proof.h"

#include "measure/strategies/rounds.h"
#include "measure/strategies/search.h"
#include "stats/loss.h"

/* A smaller gain is not worth a change. */
#define LEAST_GAIN 1.02

/* How many standard deviations the pick's lead over a simpler setting must lie above the least
 * gain: to need no more runs, and to stand once the time is up. */
typedef struct Standard {
    double settled_sds, kept_sds;
} Standard;

/* To change a knob at all takes proof. Between two new values, the likelier faster one will do. */
static const Standard over_default = {.settled_sds = 4, .kept_sds = 2};
static const Standard over_lower = {.settled_sds = 2.5, .kept_sds = 0.75};

/* Of the time that is left after the search. The rest is for the gain. */
#define CHANGES_TIME_SHARE 0.35

/* The pairs end early only on a narrow interval, or one that rules a gain out. To end them at the
 * first that shows a gain would often prove one that is not there. */
#define PRECISE_GAIN 0.04
enum { FEWEST_PAIRS = 4 };

/* As in gain.c, the search's noise makes the degrees of freedom of a few pairs up to this many. */
#define LEAST_DEGREES 3.0

/* Noise averages out over a long run, so the faster side runs about as long, up to this often. */
enum { MOST_RUNS_IN_A_TURN = 8 };

static double expected_usec(const Candidates *candidates, const Candidate *candidate) {
    const Work *work = &candidates->sweep->workload->work;
    return candidates->sweep->workload->run_usec(work->state,
                                                 candidate_speed(candidates, candidate, 0));
}

/* As sweep_trial(). It notes a candidate that fails. */
static int run_once(Candidates *candidates, Candidate *candidate, Phase phase, Sample *ret) {
    Sweep *sweep = candidates->sweep;
    TrialRequest request = {.phase = phase,
                            .setting = candidate->setting,
                            .bytes = sweep->workload->streams[0].bytes,
                            .deadline_usec = sweep->runner->end_usec};
    int r = sweep_trial(sweep, request, ret);
    candidate->failed = ret->error[0];
    return r;
}

/* The pick, and the same setting with one knob at its default or lower. */
typedef struct Change {
    Candidates *candidates;
    Candidate *sides[2];
} Change;

static int run_side_of_change(void *state, size_t side, Error *error) {
    (void)error;
    Change *change = state;
    Sample sample;
    int r = run_once(change->candidates, change->sides[side], PHASE_SEARCH, &sample);
    if (r > 0)
        candidates_observe(change->candidates, change->sides[side], 0, &sample);
    return r;
}

static double clearance_sds(const Change *change) {
    Estimate lead = candidates_compare(change->candidates, change->sides[0], change->sides[1]);
    return (lead.mean - log(LEAST_GAIN)) / fmax(lead.sd, 1e-6);
}

/* Adds pairs to the search's trials. Returns 1 if the change is to stay. */
static int judge_change(Change *change, Standard standard, uint64_t end_usec) {
    Candidates *candidates = change->candidates;
    Runner *runner = candidates->sweep->runner;
    Candidate *without = change->sides[1];
    Rounds rounds = {.runner = runner,
                     .n_sides = LENGTH(change->sides),
                     .take_turn = run_side_of_change,
                     .state = change};
    while (candidates->fits[0].observations.n + rounds.n_sides <= FIT_MAX_TRIALS) {
        double sds = clearance_sds(change);
        bool is_known = candidate_is_known(candidates, without);
        bool is_late = !rounds_next_fits(&rounds, (double)less_by(end_usec, runner_now(runner)));
        if (sds > standard.settled_sds || (is_known && sds < 0) || is_late)
            break;
        int ran = rounds_run_next(&rounds, candidates->sweep->error);
        int r = ran < 0 ? ran : candidates_learn(candidates, 0);
        if (r < 0)
            return r;
        if (ran == 0)
            break;
    }
    return !candidate_is_known(candidates, without) || clearance_sds(change) > standard.kept_sds;
}

/* Makes the simpler setting the pick, unless the pick's lead meets the standard. It takes an even
 * share of the time until `end_usec`. Returns 1 if the pick has moved. */
static int offer_simpler(Candidates *candidates, Setting simpler, Standard standard,
                         uint64_t end_usec) {
    Runner *runner = candidates->sweep->runner;
    Change change = {candidates, {candidates->pick, candidates_find(candidates, simpler)}};
    candidates_add_to_view(candidates, change.sides[1]);
    if (candidates->pick->failed || !candidate_is_in_view(change.sides[1]))
        return 0;
    uint32_t changes = setting_count_changes(candidates->pick->setting);
    uint64_t own_usec = less_by(end_usec, runner_now(runner)) / MAX(changes, 1U);
    int r = candidates_predict(candidates);
    if (r == 0)
        r = judge_change(&change, standard, runner_now(runner) + own_usec);
    if (r < 0)
        return r;
    if (r == 0)
        candidates->pick = change.sides[1];
    candidates_follow(candidates);
    return r == 0;
}

static int lower_while_tied(Candidates *candidates, size_t k, uint64_t end_usec) {
    const Knob *knob = &candidates->pick->setting.knobs->items[k];
    int r = 1;
    while (r > 0) {
        Setting lower = candidates->pick->setting;
        if (!knob->positions || lower.values[k] == 0 || lower.values[k] == knob->default_value)
            return 0;
        lower.values[k]--;
        if (lower.values[k] == knob->default_value)
            return 0;
        r = offer_simpler(candidates, lower, over_lower, end_usec);
    }
    return r;
}

int proof_simplify(Candidates *candidates) {
    Runner *runner = candidates->sweep->runner;
    const KnobSet *knobs = candidates->pick->setting.knobs;
    double left_usec = (double)runner_time_left(runner);
    uint64_t end_usec = runner_now(runner) + (uint64_t)(CHANGES_TIME_SHARE * left_usec);

    int r = 0;
    for (size_t k = knobs->n; r >= 0 && k-- > 0;) {
        Setting undone = candidates->pick->setting;
        undone.values[k] = knobs->items[k].default_value;
        /* The last change is judged by the gain. */
        if (!setting_equal(undone, candidates->pick->setting) && !setting_is_default(undone))
            r = offer_simpler(candidates, undone, over_default, end_usec);
    }
    for (size_t k = 0; r >= 0 && k < knobs->n; k++)
        r = lower_while_tied(candidates, k, end_usec);
    return MIN(r, 0);
}

/* The pick, and the defaults. */
typedef struct Duel {
    Candidates *candidates;
    Candidate *sides[2];
    unsigned runs_in_a_turn[2];
    Series speeds[2];
    Rounds rounds;
} Duel;

static int run_side_of_duel(void *state, size_t side, Error *error) {
    (void)error;
    Duel *duel = state;
    double slowness = 0;
    for (unsigned i = 0; i < duel->runs_in_a_turn[side]; i++) {
        Sample sample;
        int r = run_once(duel->candidates, duel->sides[side], PHASE_GAIN, &sample);
        if (r <= 0)
            return r;
        slowness += 1 / sample.speed;
    }
    duel->speeds[side].values[duel->rounds.n] = duel->runs_in_a_turn[side] / slowness;
    return 1;
}

static Ratio duel_gain(const Duel *duel) {
    Estimate lead = series_estimate(&duel->speeds[0], &duel->speeds[1]);
    double added = LEAST_DEGREES - lead.degrees;
    if (added > 0) {
        const Candidates *candidates = duel->candidates;
        double usec = expected_usec(candidates, duel->sides[1]);
        double seen = noise_variance(candidates->fits[0].noise, usec) / (double)duel->rounds.n;
        lead.sd = sqrt((lead.degrees * square(lead.sd) + added * seen) / LEAST_DEGREES);
        lead.degrees = LEAST_DEGREES;
    }
    return ratio_with_margin(lead.mean, hypot(estimate_margin(lead), PAIRED_MARGIN));
}

/* Zeros if not one pair ran. */
static int run_duel(Candidates *candidates, Candidate *defaults, Ratio *ret) {
    Runner *runner = candidates->sweep->runner;
    Duel duel = {.candidates = candidates, .sides = {candidates->pick, defaults}};
    duel.rounds = (Rounds){.runner = runner,
                           .n_sides = LENGTH(duel.sides),
                           .take_turn = run_side_of_duel,
                           .state = &duel};
    double pick_usec = expected_usec(candidates, candidates->pick);
    double defaults_usec = expected_usec(candidates, defaults);
    double spare_usec = (double)runner_time_left(runner) / FEWEST_PAIRS - defaults_usec;
    bool writes = sweep_writes(candidates->sweep, 0);
    double runs = writes ? 1 : fmin(defaults_usec, spare_usec) / pick_usec;
    duel.runs_in_a_turn[0] = (unsigned)clamp(round(runs), 1, MOST_RUNS_IN_A_TURN);
    duel.runs_in_a_turn[1] = 1;

    runner->expected_end_usec = runner->end_usec;
    Ratio gain = {0};
    while (rounds_next_fits(&duel.rounds, (double)runner_time_left(runner))) {
        int r = rounds_run_next(&duel.rounds, candidates->sweep->error);
        if (r < 0)
            return r;
        if (r == 0)
            break;
        gain = duel_gain(&duel);
        bool is_settled = gain.high < (1 + PRECISE_GAIN) * gain.ratio || gain.high < LEAST_GAIN;
        if (duel.rounds.n >= FEWEST_PAIRS && is_settled)
            break;
    }
    *ret = gain;
    return 0;
}

int proof_measure_gain(Candidates *candidates, Ratio *ret) {
    Sweep *sweep = candidates->sweep;
    Candidate *defaults =
        candidates_find(candidates, knobs_defaults(candidates->pick->setting.knobs));
    Ratio gain = {0};
    do {
        if (candidates->pick->failed)
            choice_update(candidates);
        if (!candidates->pick)
            return sweep->last_failure;
        candidates_follow(candidates);
        if (candidates->pick == defaults || defaults->failed)
            break;
        int r = run_duel(candidates, defaults, &gain);
        if (r < 0)
            return r;
    } while (candidates->pick->failed);

    if (defaults->failed) {
        runner_warn(sweep->runner, "no_gain",
                    "the present setting was ruled out, so the gain over it is unknown");
        *ret = (Ratio){0};
        return 0;
    }
    if (candidates->pick != defaults && is_faster(gain, LEAST_GAIN, 1)) {
        *ret = gain;
        return 0;
    }
    if (candidates->pick != defaults && (gain.ratio == 0 || gain.ratio > 1 + PRECISE_GAIN))
        runner_warn(sweep->runner, "unproven",
                    "%s looked faster, but the budgets held too few runs to prove it; raise --time "
                    "or --max-write",
                    SETTING_TEXT(candidates->pick->setting));
    candidates->pick = defaults;
    candidates_follow(candidates);
    *ret = (Ratio){.ratio = 1, .low = 1, .high = 1};
    return 0;
}
