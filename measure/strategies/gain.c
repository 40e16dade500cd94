#include "measure/strategies/gain.h"

#include "measure/strategies/confirm.h"
#include "measure/strategies/rounds.h"

/* A few pairs can agree by chance, and one has no scatter at all. So the scatter that a search saw
 * makes their degrees of freedom up to this many. */
#define LEAST_DEGREES 3.0

/* A comparison has the second number of pairs, or fewer if its trials must be long. */
enum { FEWEST_PAIRS = 5, USUAL_PAIRS = 32 };

#define PAIR_TRIAL_USEC (16.0 * MSEC)

enum { PAIRS_PER_ROUND = 5 };

/* More rounds than this are spent only on a proof, or on a stream that has too few pairs. */
enum { ROUNDS_FOR_PRECISION = 2, PAIRS_FOR_PRECISION = 3 };

#define PRECISE_GAIN 0.1 /* The half-width of an interval that needs no more pairs. */

/* The rates can do with less than their part of the budgets. These shares of it are kept for them
 * while a stream has too few pairs, and when the next pair is its first or will decide whether the
 * pick stands. */
#define KEPT_FOR_PRECISION 0.5
#define KEPT_IN_DOUBT 0.3

typedef struct Pairs {
    Sweep *sweeps[SIDE_END]; /* Mostly one and the same. Their streams are alike. */
    Setting settings[SIDE_END];

    Rounds rounds[MAX_STREAMS];
    Series speeds[MAX_STREAMS][SIDE_END];
} Pairs;

typedef struct Turn {
    Pairs *pairs;
    size_t stream;
    const uint64_t *bytes;
    uint64_t usec;
} Turn;

static int take_turn(void *state, size_t side, Error *error) {
    (void)error;
    const Turn *turn = state;
    Pairs *pairs = turn->pairs;
    TrialRequest request = {.phase = PHASE_GAIN,
                            .stream = turn->stream,
                            .setting = pairs->settings[side],
                            .bytes = turn->bytes[side],
                            .deadline_usec = runner_now(pairs->sweeps[side]->runner) + turn->usec};
    Sample sample;
    int r = sweep_trial(pairs->sweeps[side], request, &sample);
    if (r > 0)
        series_add_speed(&pairs->speeds[turn->stream][side], pairs->rounds[turn->stream].n,
                         sample.bytes, sample.speed);
    return r;
}

/* Each trial has its side's bytes, and a deadline after `usec`. Returns 1 if both gave a rate. */
static int pairs_run_next(Pairs *pairs, size_t stream, const uint64_t bytes[SIDE_END],
                          double usec) {
    Turn turn = {.pairs = pairs, .stream = stream, .bytes = bytes, .usec = (uint64_t)usec};
    Rounds rounds = pairs->rounds[stream];
    rounds.runner = pairs->sweeps[SIDE_A]->runner;
    rounds.n_sides = SIDE_END;
    rounds.take_turn = take_turn;
    rounds.state = &turn;
    int r = rounds_run_next(&rounds, pairs->sweeps[SIDE_A]->error);
    pairs->rounds[stream] = (Rounds){.n = rounds.n, .usec = rounds.usec};
    return r;
}

static Estimate lead_in_stream(const Pairs *pairs, size_t stream) {
    Estimate lead = series_estimate(&pairs->speeds[stream][SIDE_B], &pairs->speeds[stream][SIDE_A]);
    Scatter seen = sweep_scatter(pairs->sweeps[SIDE_B], stream, 0);
    double added = fmin(seen.degrees, LEAST_DEGREES) - lead.degrees;
    if (added > 0) {
        double seen_variance = seen.steps / seen.degrees / (double)pairs->rounds[stream].n;
        lead.sd =
            sqrt((lead.degrees * square(lead.sd) + added * seen_variance) / (lead.degrees + added));
        lead.degrees += added;
    }
    return lead;
}

static double fixed_margin(const Pairs *pairs) {
    return setting_equal(pairs->settings[SIDE_A], pairs->settings[SIDE_B]) ? PAIRED_MARGIN
                                                                           : SHORT_TRIAL_MARGIN;
}

/* B's speed over A's in the whole work, where B has the speeds of its sweep. Zeros if some stream
 * has had no pair. */
static Ratio pairs_ratio(const Pairs *pairs) {
    const Sweep *sweep = pairs->sweeps[SIDE_B];
    double a_usec = 0;
    double squares = 0;
    double fourth_powers = 0;
    FOR_EACH_STREAM(s, sweep) {
        if (pairs->rounds[s].n == 0)
            return (Ratio){0};
        Estimate lead = lead_in_stream(pairs, s);
        double usec = (double)sweep->workload->streams[s].bytes / sweep->speeds[s] * exp(lead.mean);
        a_usec += usec;
        squares += square(usec * lead.sd);
        fourth_powers += square(square(usec * lead.sd)) / fmax(lead.degrees, 1);
    }
    /* The degrees of freedom of the sum are Welch's and Satterthwaite's. */
    double margin = squares > 0 ? student_95(square(squares) / fourth_powers) * sqrt(squares) : 0;
    return ratio_with_margin(log(a_usec / sweep_work_usec(sweep)),
                             hypot(margin / a_usec, fixed_margin(pairs)));
}

/* One stream's part in a round. Returns how many pairs ran. */
static int run_pairs(Pairs *pairs, size_t stream, bool in_doubt) {
    const Sweep *sweep = pairs->sweeps[SIDE_B];
    const Rounds *rounds = &pairs->rounds[stream];
    double parts = (double)(GAIN_ROUNDS * sweep->workload->n_streams);
    double allowed_bytes =
        GAIN_TIME_SHARE * sweep_budget_usec(sweep) / parts * sweep->speeds[stream];
    if (sweep_writes(sweep, stream)) {
        double share =
            (double)sweep->workload->streams[stream].bytes / sweep_work_write_bytes(sweep);
        allowed_bytes = fmin(allowed_bytes, share * GAIN_WRITE_SHARE / GAIN_ROUNDS *
                                                (double)sweep->runner->max_write_bytes);
    }
    double wanted_bytes =
        fmin(PAIR_TRIAL_USEC * sweep->speeds[stream], allowed_bytes / (2 * PAIRS_PER_ROUND));
    uint64_t bytes[SIDE_END];
    for (size_t side = 0; side < SIDE_END; side++)
        bytes[side] = sweep_trial_bytes(sweep, stream, pairs->settings[side], wanted_bytes);
    /* A full cache drains a little between trials, which would flatter the shorter of the two. */
    bytes[SIDE_B] = MAX(bytes[SIDE_A], bytes[SIDE_B]);
    double pair_bytes = (double)(bytes[SIDE_A] + bytes[SIDE_B]);
    double most_usec = GAIN_TIME_SHARE * sweep_budget_usec(sweep) / 2;
    uint64_t end_usec = runner_now(sweep->runner) + (uint64_t)most_usec;

    int ran = 0;
    do {
        double kept = rounds->n >= PAIRS_FOR_PRECISION ? 1 : KEPT_FOR_PRECISION;
        if (in_doubt || rounds->n == 0)
            kept = KEPT_IN_DOUBT;
        ConfirmBudget budget = confirm_budget(sweep);
        double kept_bytes =
            fmax(kept * budget.rate_write_bytes, (double)sweep->runner->kept_write_bytes);
        double spare_usec = (double)sweep_time_left(sweep) - kept * budget.rate_usec;
        if (pair_bytes / sweep->speeds[stream] > spare_usec ||
            !rounds_next_fits(rounds, spare_usec) ||
            (sweep_writes(sweep, stream) &&
             pair_bytes + kept_bytes > (double)sweep_writes_left(sweep)))
            break;
        int r = pairs_run_next(pairs, stream, bytes, most_usec / 2);
        if (r <= 0)
            return r ?: ran;
        ran++;
    } while (ran < PAIRS_PER_ROUND && (ran + 1) * pair_bytes <= allowed_bytes &&
             runner_now(sweep->runner) < end_usec);
    return ran;
}

/* Whether the pick falls short of the demand so far, and more pairs could change that. */
static bool is_in_doubt(Ratio gain, Demand demand) {
    bool falls_short =
        (demand == DEMAND_PROOF && gain.low <= 1) || (demand == DEMAND_NO_LOSS && gain.ratio < 1);
    return falls_short && gain.high >= 1 + SHORT_TRIAL_MARGIN;
}

static bool is_precise(const Pairs *pairs, Ratio gain, unsigned rounds) {
    bool has_enough = rounds >= ROUNDS_FOR_PRECISION;
    FOR_EACH_STREAM(s, pairs->sweeps[SIDE_B])
        has_enough &= pairs->rounds[s].n >= PAIRS_FOR_PRECISION;
    return has_enough || gain.high < (1 + PRECISE_GAIN) * gain.ratio;
}

int gain_measure(Sweep *sweep, Setting pick, Setting base, Demand demand, Ratio *ret) {
    Pairs pairs = {.sweeps = {sweep, sweep}, .settings = {base, pick}};
    Ratio gain = {0};
    unsigned rounds = 0;
    bool exhausted = false;
    bool in_doubt = false;
    do {
        FOR_EACH_STREAM(s, sweep) {
            int ran = run_pairs(&pairs, s, in_doubt);
            if (ran < 0)
                return ran;
            exhausted |= ran == 0;
        }
        rounds++;
        gain = pairs_ratio(&pairs);
        in_doubt = is_in_doubt(gain, demand);
    } while (!exhausted && (in_doubt || !is_precise(&pairs, gain, rounds)));
    *ret = gain;
    return 0;
}

/* A trial's part of what is left of a budget, if `count` pairs are to be had in all. */
static double part_of(double left, size_t count, size_t done) {
    return left / SIDE_END / (double)MAX(less_by(count, done), 1);
}

/* Runs a pair of whole units of the work, as far as an even part of the budgets allows. A setting
 * that needs longer trials gets them, unless that would leave too few pairs. */
static int run_even_part(Pairs *pairs, size_t stream) {
    const Sweep *sweep = pairs->sweeps[SIDE_A];
    size_t n = pairs->rounds[stream].n;
    double unit_bytes = (double)sweep->workload->streams[stream].bytes;
    double left_usec = (double)sweep_time_left(sweep) / (double)sweep->workload->n_streams;
    double left_bytes = INFINITY;
    if (sweep_writes(sweep, stream))
        left_bytes = (double)sweep_writes_left(sweep) * unit_bytes / sweep_work_write_bytes(sweep);

    double wanted_bytes = fmin(unit_bytes, part_of(left_bytes, USUAL_PAIRS, n));
    double usec = part_of(left_usec, USUAL_PAIRS, n);
    uint64_t bytes[SIDE_END];
    for (size_t side = 0; side < SIDE_END; side++) {
        Setting setting = pairs->settings[side];
        bytes[side] = sweep_trial_bytes(sweep, stream, setting, wanted_bytes);
        if (n < FEWEST_PAIRS)
            bytes[side] = (uint64_t)fmin((double)bytes[side], part_of(left_bytes, FEWEST_PAIRS, n));
        double least_bytes = (double)sweep_trial_bytes(sweep, stream, setting, 0);
        usec = fmax(usec, least_bytes / pairs->sweeps[side]->speeds[stream]);
    }
    if ((double)(bytes[SIDE_A] + bytes[SIDE_B]) > left_bytes ||
        !rounds_next_fits(&pairs->rounds[stream], left_usec))
        return 0;
    int r = pairs_run_next(pairs, stream, bytes, fmin(usec, part_of(left_usec, FEWEST_PAIRS, n)));
    for (size_t side = 0; r > 0 && side < SIDE_END; side++)
        pairs->sweeps[side]->speeds[stream] =
            exp(series_estimate(&pairs->speeds[stream][side], NULL).mean);
    return r;
}

int gain_compare(Runner *runner, Compared sides[SIDE_END], Ratios *ret, Error *error) {
    CLEANUP(sweep_done) Sweep a;
    CLEANUP(sweep_done) Sweep b;
    sweep_init(&a, runner, sides[SIDE_A].workload, error);
    sweep_init(&b, runner, sides[SIDE_B].workload, error);
    Pairs pairs = {.sweeps = {&a, &b}, .settings = {sides[SIDE_A].setting, sides[SIDE_B].setting}};
    uint64_t start_usec = runner_now(runner);
    for (size_t round = 1; round <= USUAL_PAIRS; round++) {
        FOR_EACH_STREAM(s, &a) {
            int r = run_even_part(&pairs, s);
            if (r >= 0)
                r = a.last_failure ?: b.last_failure;
            if (r < 0)
                return r;
        }
        runner->expected_end_usec =
            start_usec + (runner_now(runner) - start_usec) * USUAL_PAIRS / round;
    }

    FOR_EACH_STREAM(s, &a) {
        const Series *speeds = pairs.speeds[s];
        if (pairs.rounds[s].n == 0)
            return sweep_fail_unmeasured(&a, s);
        if (pairs.rounds[s].n == 1)
            runner_warn(runner, "incomplete",
                        "the budgets held only one pair of trials; raise --time or --max-write");
        for (size_t side = 0; side < SIDE_END; side++)
            sides[side].rates[s] = series_rate(&speeds[side], series_margin(&speeds[side]));
        ret->streams[s] = series_ratio(&speeds[SIDE_B], &speeds[SIDE_A], fixed_margin(&pairs));
    }
    ret->whole = pairs_ratio(&pairs);
    return 0;
}
