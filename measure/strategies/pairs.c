#include "measure/strategies/pairs.h"

/* A few pairs can agree by chance, and one has no scatter at all. So the scatter that a search saw
 * makes their degrees of freedom up to this many. */
#define LEAST_DEGREES 3.0

/* A comparison has the second number of pairs, or fewer if its trials must be long. */
enum { FEWEST_PAIRS = 5, USUAL_PAIRS = 32 };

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

int pairs_run_next(Pairs *pairs, size_t stream, const uint64_t bytes[SIDE_END], double usec) {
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

Ratio pairs_ratio(const Pairs *pairs) {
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

int pairs_compare(Runner *runner, Compared sides[SIDE_END], Ratios *ret, Error *error) {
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
        if (pairs.rounds[s].n == 1 &&
            add_warning(&runner->warnings, "incomplete",
                        "the budgets held only one pair of trials; raise --time or --max-write") <
                0)
            return fail_memory(error);
        for (size_t side = 0; side < SIDE_END; side++)
            sides[side].rates[s] = series_rate(&speeds[side], series_margin(&speeds[side]));
        ret->streams[s] = series_ratio(&speeds[SIDE_B], &speeds[SIDE_A], fixed_margin(&pairs));
    }
    ret->whole = pairs_ratio(&pairs);
    return 0;
}
