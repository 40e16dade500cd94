#include "measure/strategies/gain.h"

#include "measure/strategies/confirm.h"
#include "measure/strategies/pairs.h"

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
    double pair_bytes = (double)(bytes[SIDE_A] + bytes[SIDE_B]);
    double most_usec = GAIN_TIME_SHARE * sweep_budget_usec(sweep) / 2;
    uint64_t end_usec = runner_now(sweep->runner) + (uint64_t)most_usec;

    int ran = 0;
    do {
        double kept = rounds->n >= PAIRS_FOR_PRECISION ? 1 : KEPT_FOR_PRECISION;
        if (in_doubt || rounds->n == 0)
            kept = KEPT_IN_DOUBT;
        double kept_bytes =
            fmax(kept * confirm_rate_write_bytes(sweep), (double)sweep->runner->kept_write_bytes);
        double spare_usec = (double)sweep_time_left(sweep) - kept * confirm_rate_usec(sweep);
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
