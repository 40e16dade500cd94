#include "measure/strategies/gain.h"

#include "measure/strategies/confirm.h"
#include "stats/estimate.h"

#define PAIR_TRIAL_USEC (16.0 * MSEC)

enum { PAIRS_PER_ROUND = 5, MOST_PAIRS = 200 };

/* Once one stream has run out of budget, more pairs in the others soon stop narrowing the gain. */
enum { MOST_SHORT_ROUNDS = 4 };

#define ROUNDS_FOR_PRECISION 2 /* More than this are spent only on a proof. */

#define PRECISE_GAIN 0.1        /* The half-width of an interval that needs no more pairs. */
#define SHORT_TRIAL_MARGIN 0.02 /* How far short trials may misjudge whole transfers. */

/* A few pairs can agree by chance, and one has no scatter at all. So the scatter that the search
 * saw makes their degrees of freedom up to this many. */
#define LEAST_PAIR_DEGREES 3.0

/* The rates can do with less than their part of the budgets. These shares of it are kept for them
 * when a stream has no pair yet, and when more pairs will decide whether the pick stands. */
#define KEPT_FOR_FIRST_PAIR 0.5
#define KEPT_IN_DOUBT 0.3

/* The logs of the pick's speed over the defaults', in one stream. */
typedef struct Pairs {
    double log_gains[MOST_PAIRS];
    size_t n;
    double usec; /* What the last pair took. */
} Pairs;

/* Returns 1 if both trials gave a rate. */
static int run_pair(Sweep *sweep, TrialRequest requests[2], Pairs *pairs) {
    uint64_t start_usec = runner_now(sweep->runner);
    size_t first = random_below(&sweep->runner->random, 2);
    double speeds[2];
    for (size_t turn = 0; turn < 2; turn++) {
        size_t side = turn ^ first;
        Sample sample;
        int r = sweep_trial(sweep, requests[side], &sample);
        if (r <= 0)
            return r;
        speeds[side] = sample.speed;
    }
    pairs->log_gains[pairs->n++] = log(speeds[0] / speeds[1]);
    pairs->usec = (double)(runner_now(sweep->runner) - start_usec);
    return 1;
}

/* One stream's part in a round. Returns how many pairs ran. */
static int run_pairs(Sweep *sweep, Setting pick, size_t stream, bool in_doubt, Pairs *pairs) {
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
    Setting sides[2] = {pick, knobs_defaults(pick.knobs)};
    TrialRequest requests[2];
    for (size_t side = 0; side < 2; side++)
        requests[side] = (TrialRequest){
            .phase = PHASE_GAIN,
            .stream = stream,
            .setting = sides[side],
            .bytes = sweep_trial_bytes(sweep, stream, sides[side], wanted_bytes),
            .deadline_usec = runner_now(sweep->runner) +
                             (uint64_t)(GAIN_TIME_SHARE * sweep_budget_usec(sweep) / 2)};
    double pair_bytes = (double)(requests[0].bytes + requests[1].bytes);
    if (pairs->n == 0)
        pairs->usec = pair_bytes / sweep->speeds[stream];

    int ran = 0;
    while (ran < PAIRS_PER_ROUND && pairs->n < MOST_PAIRS &&
           (ran == 0 || (ran + 1) * pair_bytes <= allowed_bytes)) {
        double kept = pairs->n > 0 ? 1 : KEPT_FOR_FIRST_PAIR;
        if (in_doubt)
            kept = KEPT_IN_DOUBT;
        double kept_bytes =
            fmax(kept * confirm_rate_write_bytes(sweep), (double)sweep->runner->kept_write_bytes);
        if (pairs->usec + kept * confirm_rate_usec(sweep) > (double)sweep_time_left(sweep) ||
            (sweep_writes(sweep, stream) &&
             pair_bytes + kept_bytes > (double)sweep_writes_left(sweep)))
            break;
        int r = run_pair(sweep, requests, pairs);
        if (r < 0)
            return r;
        if (r == 0)
            break;
        ran++;
        if (runner_now(sweep->runner) >= requests[0].deadline_usec)
            break;
    }
    return ran;
}

static Estimate gain_of_stream(const Sweep *sweep, size_t stream, Pairs *pairs,
                               double *ret_degrees) {
    Scatter seen = sweep_scatter(sweep, stream, 0);
    double seen_degrees = fmin(seen.degrees, LEAST_PAIR_DEGREES);
    double seen_variance = seen.degrees > 0 ? seen.steps / seen.degrees / (double)pairs->n : 0;

    double degrees = 0;
    Estimate gain = {.mean = pairs->log_gains[0]};
    if (pairs->n > 1)
        gain = trimmed_mean(pairs->log_gains, pairs->n, &degrees);
    seen_degrees = fmax(seen_degrees - degrees, 0);
    *ret_degrees = fmax(degrees + seen_degrees, 1);
    if (degrees + seen_degrees < 1)
        return (Estimate){.mean = gain.mean, .sd = UNKNOWN_MARGIN / student_95(1)};
    double variance =
        (degrees * square(gain.sd) + seen_degrees * seen_variance) / (degrees + seen_degrees);
    return (Estimate){.mean = gain.mean, .sd = sqrt(variance)};
}

/* The time of the whole work with the defaults, over that with the pick. */
static Ratio combine_gains(const Sweep *sweep, Pairs *pairs) {
    double defaults_usec = 0;
    double squares = 0;
    double fourth_powers = 0;
    FOR_EACH_STREAM(s, sweep) {
        if (pairs[s].n == 0)
            return (Ratio){0};
        double degrees;
        Estimate gain = gain_of_stream(sweep, s, &pairs[s], &degrees);
        double usec = (double)sweep->workload->streams[s].bytes / sweep->speeds[s] * exp(gain.mean);
        defaults_usec += usec;
        squares += square(usec * gain.sd);
        fourth_powers += square(square(usec * gain.sd)) / degrees;
    }
    /* The degrees of freedom of the sum are Welch's and Satterthwaite's. */
    double margin = squares > 0 ? student_95(square(squares) / fourth_powers) * sqrt(squares) : 0;
    Estimate gain = {.mean = log(defaults_usec / sweep_work_usec(sweep)),
                     .sd = hypot(margin / defaults_usec, SHORT_TRIAL_MARGIN)};
    return estimate_ratio(gain, 1);
}

/* Whether the pick falls short of the demand so far, and more pairs could change that. */
static bool is_in_doubt(Ratio gain, Demand demand) {
    bool falls_short =
        (demand == DEMAND_PROOF && gain.low <= 1) || (demand == DEMAND_NO_LOSS && gain.ratio < 1);
    return falls_short && gain.high >= 1 + SHORT_TRIAL_MARGIN;
}

static bool is_precise(Ratio gain, unsigned rounds) {
    return gain.high < (1 + PRECISE_GAIN) * gain.ratio || rounds >= ROUNDS_FOR_PRECISION;
}

int gain_measure(Sweep *sweep, Setting pick, Demand demand, Ratio *ret) {
    Pairs pairs[MAX_STREAMS] = {0};
    Ratio gain = {0};
    unsigned rounds = 0;
    unsigned short_rounds = 0;
    bool in_doubt = false;
    do {
        bool exhausted = false;
        FOR_EACH_STREAM(s, sweep) {
            int ran = run_pairs(sweep, pick, s, in_doubt, &pairs[s]);
            if (ran < 0)
                return ran;
            exhausted |= ran == 0;
        }
        rounds++;
        short_rounds += exhausted;
        gain = combine_gains(sweep, pairs);
        in_doubt = is_in_doubt(gain, demand);
    } while (short_rounds < MOST_SHORT_ROUNDS && (in_doubt || !is_precise(gain, rounds)));
    *ret = gain;
    return 0;
}
