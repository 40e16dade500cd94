#include "measure/strategies/search.h"

#include <float.h>

#include "measure/strategies/confirm.h"

/* Short trials are the likeliest to meet the same conditions as their neighbours. This one is still
 * long against the clock and the waking of threads. Other budgets scale it, within these shares. */
#define TRIAL_USEC 8000.0
#define LEAST_TRIAL_SHARE (1.0 / 2000)
#define MOST_TRIAL_SHARE 0.01
#define BETWEEN_TRIALS_USEC (1.5 * MSEC)

/* In standard deviations. See price_of(). */
#define PRICE_CAUTION 0.3

/* A trial is cut short once it has taken both this share of the time, and this many times as long
 * as was expected. */
#define DEADLINE_SHARE 0.02
#define DEADLINE_FACTOR 3

/* A trial's value is its benefit over its cost, and its cost is its share of the budgets. The
 * search ends when a whole budget of the best trials on offer would add less than this to the
 * speed. */
#define LEAST_VALUE 0.02
#define WRITE_COST_WEIGHT 6 /* Writes also wear the drive. */

/* A rate's interval rests on the noise that the sweep saw, and another tenant may keep still for
 * seconds. So a sweep lasts at least this long, or this share of its time, and reads meanwhile. */
#define LEAST_WATCH_USEC (4.0 * SEC)
#define LEAST_WATCH_SHARE 0.2

/* A tenant that has shown itself must be seen at several levels, which takes longer. */
#define UNSTEADY_WATCH_FACTOR 1.5

#define PLATEAU_TIME_SHARE 0.15 /* See cost_of(). */

#define GUESS_VALUE 1e9 /* Above that of any other trial. */

/* A round has the pick and up to this many rivals. On a slow device it has fewer, so that the
 * search can learn from each before the budget is gone. */
enum { MOST_RIVALS = 5, FEWEST_RIVALS = 2 };
#define ROUND_SHARE 0.08
#define LEAST_RELATIVE_VALUE 0.1 /* Of the best trial on offer. Lesser ones wait. */
#define LEAST_STREAM_VALUE 0.03

/* A pick whose trial takes more than this share of the time runs only once in each stream. */
#define SLOW_PICK_SHARE 0.06

/* Late trials change little, and a fit takes time. So a round runs once more for each this many
 * trials that its stream has had. */
enum { TRIALS_PER_LAP = 80 };

/* For the estimate of the time left. The first factor is for the questions that trials raise. */
#define WANTED_FACTOR 1.5
#define FORECAST_GAIN 0.2

typedef struct Search {
    Candidates *candidates;
    Sweep *sweep;
    uint64_t start_usec, latest_usec;
    uint64_t written_before_bytes;

    /* Its part of the budgets, which follows what the confirmation is expected to need. */
    uint64_t end_usec;
    double budget_usec, budget_bytes;

    double predicted_usec; /* How long it is expected to take in all. */
    bool out_of_budget;    /* A trial that was worth its cost did not fit. */
} Search;

typedef struct Round {
    size_t stream;
    Candidate *items[MOST_RIVALS + 1];
    size_t n;
    double best_value;
    double wanted_usec; /* For all the trials of this stream that now seem worth their cost. */
} Round;

static uint64_t writes_left(const Search *search) {
    return less_by(sweep_writes_left(search->sweep), confirm_budget(search->sweep).write_bytes);
}

static void share_budgets(Search *search) {
    Sweep *sweep = search->sweep;
    search->end_usec =
        MIN(less_by(sweep_end_usec(sweep), confirm_budget(sweep).usec), search->latest_usec);
    search->budget_usec = fmax((double)less_by(search->end_usec, search->start_usec), 1);
    uint64_t written_bytes = sweep->runner->cost.written_bytes - search->written_before_bytes;
    search->budget_bytes = fmax((double)(written_bytes + writes_left(search)), 1);
}

static uint64_t trial_bytes(const Search *search, const Candidate *candidate, size_t stream) {
    double usec = clamp(TRIAL_USEC, LEAST_TRIAL_SHARE * search->budget_usec,
                        MOST_TRIAL_SHARE * search->budget_usec);
    double bytes = usec * candidate_speed(search->candidates, candidate, stream);
    /* On a plateau, the smallest write is enough to show a difference. */
    if (search->candidates->on_plateau && sweep_writes(search->sweep, stream))
        bytes = 0;
    return sweep_trial_bytes(search->sweep, stream, candidate->setting, bytes);
}

typedef struct Price {
    double usec, write_bytes;
} Price;

/* A first trial may be slower than was predicted, so its price is raised by its uncertainty. */
static Price price_of(const Search *search, const Candidate *candidate, size_t stream) {
    const Candidates *candidates = search->candidates;
    const Candidate *pick = candidates->pick;
    double bytes = (double)trial_bytes(search, candidate, stream);
    const OpenWorkload *workload = search->sweep->workload;
    double speed = candidate_speed(candidates, candidate, stream);
    double usec =
        workload->run_usec ? workload->run_usec(workload->work.state, speed) : bytes / speed;
    if (pick && candidate_trials(candidates, candidate, stream) == 0)
        usec *= exp(PRICE_CAUTION *
                    sqrt(fmax(candidates_variance(candidates, candidate, pick, stream), 0)));
    return (Price){.usec = usec + BETWEEN_TRIALS_USEC,
                   .write_bytes = sweep_writes(search->sweep, stream) ? bytes : 0};
}

static Price price_add(Price a, Price b) {
    return (Price){.usec = a.usec + b.usec, .write_bytes = a.write_bytes + b.write_bytes};
}

static double cost_of(const Search *search, Price price, size_t stream) {
    Price budget = {.usec = search->budget_usec, .write_bytes = search->budget_bytes};
    /* A likely tie is not worth the whole budgets. Its rounds are also so short that one rival may
     * be the only reason to run the pick again. */
    if (search->candidates->on_plateau) {
        budget.usec *= PLATEAU_TIME_SHARE;
        budget.write_bytes = clamp(sweep_work_write_bytes(search->sweep), 1, budget.write_bytes);
        price = price_add(price, price_of(search, search->candidates->pick, stream));
    }
    return price.usec / budget.usec + WRITE_COST_WEIGHT * price.write_bytes / budget.write_bytes;
}

static bool can_afford(const Search *search, Price price) {
    double usec_left = (double)less_by(search->end_usec, runner_now(search->sweep->runner));
    return price.usec <= usec_left && price.write_bytes <= (double)writes_left(search);
}

static bool can_try(const Candidates *candidates, const Candidate *candidate, size_t stream) {
    return candidates->fits[stream].observations.n < FIT_MAX_TRIALS &&
           candidate_is_in_play(candidates, candidate);
}

/* Returns 1 if the trial gave a rate or showed that the setting fails. */
static int try_candidate(Search *search, Candidate *candidate, size_t stream) {
    Sweep *sweep = search->sweep;
    double usec = fmax(DEADLINE_SHARE * search->budget_usec,
                       DEADLINE_FACTOR * price_of(search, candidate, stream).usec);
    TrialRequest request = {.phase = PHASE_SEARCH,
                            .stream = stream,
                            .setting = candidate->setting,
                            .bytes = trial_bytes(search, candidate, stream),
                            .deadline_usec = runner_now(sweep->runner) + (uint64_t)usec};
    Sample sample;
    int r = sweep_trial(sweep, request, &sample);
    if (r < 0)
        return r;
    if (r > 0)
        candidates_observe(search->candidates, candidate, stream, &sample);
    candidate->failed = sample.error[0];
    return r > 0 || candidate->failed;
}

/* Where the candidates are too many to predict them all, the view follows the best. */
static int widen_view(Candidates *candidates) {
    size_t before = candidates->surface.points.n;
    /* For each knob, this may add four steps. The proof then needs room to undo its change. */
    if (candidates->sweep->workload->run_usec &&
        before + 5 * candidates->pick->setting.knobs->n > FIT_MAX_SETTINGS)
        return 0;
    for (size_t step = 0; step < STEPS; step++) {
        candidates_add_to_view(candidates, candidates->pick->steps[step]);
        candidates_add_to_view(candidates, candidates->leader->steps[step]);
    }
    return candidates->surface.points.n > before ? candidates_predict(candidates) : 0;
}

static int learn(Search *search, size_t stream) {
    Sweep *sweep = search->sweep;
    Candidates *candidates = search->candidates;
    int r = candidates_learn(candidates, stream);
    if (r < 0)
        return r;
    choice_update(candidates);
    const Candidate *pick = candidates->pick;
    if (!pick)
        return 0;
    candidates->on_plateau = plateau_holds(candidates);
    r = widen_view(candidates);
    if (r < 0)
        return r;
    candidates_follow(candidates);
    if (sweep_writes(sweep, stream) && candidate_trials(candidates, pick, stream) > 0)
        runner_saw_write_speed(sweep->runner, sweep->speeds[stream]);
    share_budgets(search);
    return 0;
}

/* Every round is held against the pick, so there has to be one: the simplest setting that works. */
static int find_first_pick(Search *search) {
    Candidates *candidates = search->candidates;
    FOR_EACH(candidate, *candidates) {
        candidates_add_to_view(candidates, candidate);
        if (!can_try(candidates, candidate, candidates->primary))
            continue;
        int r = candidates_predict(candidates);
        if (r < 0)
            return r;
        r = try_candidate(search, candidate, candidates->primary);
        if (r < 0)
            return r;
        if (r == 0)
            return fail(
                search->sweep->error, ENOTSUP,
                "the budgets ran out before a setting was measured; raise --time or --max-write");
        if (!candidate->failed)
            return learn(search, candidates->primary);
    }
    /* The error says how the last one failed. */
    return search->sweep->last_failure ?: -EIO;
}

static bool is_first_guess(const Candidates *candidates, const Candidate *candidate,
                           size_t stream) {
    return candidate->guess > 0 && !candidate->tried && stream == candidates->primary;
}

static void find_values(Search *search, Round *round) {
    Candidates *candidates = search->candidates;
    benefit_find_relevance(candidates, round->stream);
    FOR_EACH(rival, *candidates) {
        rival->value = 0;
        if (rival == candidates->pick || !can_try(candidates, rival, round->stream))
            continue;
        Price price = price_of(search, rival, round->stream);
        rival->value = benefit_of_trial(candidates, rival, round->stream, price.usec) /
                       cost_of(search, price, round->stream);
        /* As a rule of thumb, each trial halves the value of the next. */
        if (rival->value > LEAST_VALUE)
            round->wanted_usec += price.usec * (1 + log2(rival->value / LEAST_VALUE));
        /* A plateau in one stream says little of another, so each guess must be seen in each. */
        if (candidates->on_plateau && candidate_trials(candidates, rival, round->stream) == 0)
            rival->value = GUESS_VALUE;
        /* The first guesses go before all else, in their order. */
        if (is_first_guess(candidates, rival, round->stream))
            rival->value = GUESS_VALUE / rival->guess;
    }
}

static Candidate *most_valuable(const Candidates *candidates) {
    Candidate *best = candidates->items;
    FOR_EACH(candidate, *candidates)
        if (candidate->value > best->value)
            best = candidate;
    return best;
}

/* A slow pick must not keep quicker rivals from their trials. Without it, they are held against the
 * trials of the round before. */
static bool runs_pick(const Search *search, size_t stream) {
    const Candidate *pick = search->candidates->pick;
    Price price = price_of(search, pick, stream);
    return can_afford(search, price) && (price.usec < SLOW_PICK_SHARE * search->budget_usec ||
                                         candidate_trials(search->candidates, pick, stream) == 0);
}

/* How much longer the search must go on, whatever it has found. */
static double watch_left_usec(const Search *search) {
    const Sweep *sweep = search->sweep;
    bool gives_rates = confirm_budget(sweep).usec > 0;
    if (!gives_rates || sweep_writes(sweep, search->candidates->primary))
        return 0;
    double least_usec = fmin(LEAST_WATCH_USEC, LEAST_WATCH_SHARE * sweep_budget_usec(sweep));
    if (sweep_is_unsteady(sweep, search->candidates->primary))
        least_usec *= UNSTEADY_WATCH_FACTOR;
    return fmax(least_usec - (double)runner_elapsed(sweep->runner) - sweep_work_usec(sweep), 0);
}

static Round plan_round(Search *search, size_t stream) {
    Candidates *candidates = search->candidates;
    Candidate *pick = candidates->pick;
    Round round = {.stream = stream};
    if (candidates->closed[stream] || !can_try(candidates, pick, stream))
        return round;
    find_values(search, &round);

    bool with_pick = runs_pick(search, stream);
    Price price = with_pick ? price_of(search, pick, stream) : (Price){0};
    bool is_watching = stream == candidates->primary && watch_left_usec(search) > 0;
    double least_value = is_watching ? DBL_MIN : LEAST_VALUE;
    while (round.n < FEWEST_RIVALS ||
           (round.n < MOST_RIVALS && price.usec < ROUND_SHARE * search->budget_usec)) {
        Candidate *rival = most_valuable(candidates);
        double value = rival->value;
        if (value < least_value)
            break;
        rival->value = 0;
        Price with_rival = price_add(price, price_of(search, rival, stream));
        /* A guess's price is predicted from slow defaults, and is likely to be far too high. */
        bool is_guess = is_first_guess(candidates, rival, stream);
        if (!is_guess && !can_afford(search, with_rival)) {
            search->out_of_budget = true;
            continue;
        }
        price = with_rival;
        round.items[round.n++] = rival;
        round.best_value = fmax(round.best_value, value);
        if (!is_guess)
            least_value = fmax(least_value, LEAST_RELATIVE_VALUE * value);
    }
    if (with_pick && round.n > 0)
        round.items[round.n++] = pick;
    return round;
}

/* Returns how many trials ran. */
static int run_round(Search *search, const Round *round) {
    AUTO_FREE size_t *order = runner_shuffle(search->sweep->runner, round->n);

    int ran = 0;
    size_t laps = 1 + search->candidates->fits[round->stream].observations.n / TRIALS_PER_LAP;
    for (size_t i = 0; i < laps * round->n; i++) {
        Candidate *candidate = round->items[order[i % round->n]];
        if (runner_now(search->sweep->runner) >= search->end_usec)
            break;
        /* Earlier trials of the round may have taken longer than was predicted. */
        bool is_paid = is_first_guess(search->candidates, candidate, round->stream) ||
                       can_afford(search, price_of(search, candidate, round->stream));
        if (!is_paid || !can_try(search->candidates, candidate, round->stream))
            continue;
        int r = try_candidate(search, candidate, round->stream);
        if (r < 0)
            return r;
        ran += r;
    }
    int r = learn(search, round->stream);
    return r < 0 ? r : ran;
}

/* What seems worth trying swings from round to round, so the forecast follows it slowly. */
static void predict_end(Search *search, double wanted_usec) {
    Runner *runner = search->sweep->runner;
    double left_usec = fmax(WANTED_FACTOR * wanted_usec, watch_left_usec(search));
    double usec =
        fmin((double)(runner_now(runner) - search->start_usec) + left_usec, search->budget_usec);
    search->predicted_usec += FORECAST_GAIN * (usec - search->predicted_usec);
    uint64_t end_usec =
        MAX(search->start_usec + (uint64_t)search->predicted_usec, runner_now(runner));
    runner->expected_end_usec = end_usec + confirm_budget(search->sweep).expected_usec +
                                search->sweep->workload->reserved_usec;
}

/* Takes the streams in turn, and passes over one whose trials are worth far less than another's.
 * The round is empty if the search is over. */
static Round next_round(Search *search, size_t last_stream) {
    size_t n = search->sweep->workload->n_streams;
    Round rounds[MAX_STREAMS] = {0};
    double best_value = 0;
    double wanted_usec = 0;
    search->out_of_budget = false;
    for (size_t i = 0; i < n; i++) {
        rounds[i] = plan_round(search, (last_stream + 1 + i) % n);
        best_value = fmax(best_value, rounds[i].best_value);
        wanted_usec += rounds[i].wanted_usec;
    }
    predict_end(search, wanted_usec);
    for (size_t i = 0; i < n; i++)
        if (rounds[i].n > 0 && rounds[i].best_value >= LEAST_STREAM_VALUE * best_value)
            return rounds[i];
    return (Round){0};
}

int search_run(Candidates *candidates, uint64_t most_usec, Ending *ret) {
    Sweep *sweep = candidates->sweep;
    Search search = {.candidates = candidates,
                     .sweep = sweep,
                     .start_usec = runner_now(sweep->runner),
                     .latest_usec = runner_now(sweep->runner) + most_usec,
                     .written_before_bytes = sweep->runner->cost.written_bytes};
    share_budgets(&search);
    search.predicted_usec = search.budget_usec / 2;

    Round round = {.stream = candidates->primary};
    int ran = 1;
    while (ran > 0 || !candidates->pick) {
        int r = candidates->pick ? 0 : find_first_pick(&search);
        if (r < 0)
            return r;
        round = next_round(&search, round.stream);
        ran = round.n > 0 ? run_round(&search, &round) : 0;
        if (ran < 0)
            return ran;
    }
    choice_conclude(candidates);
    candidates_follow(candidates);
    *ret = round.n > 0 || search.out_of_budget ? ENDING_BUDGET : ENDING_DECIDED;
    return 0;
}
