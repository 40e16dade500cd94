#include "consumers/postgres/worker/rounds.h"

#include "base/numbers.h"
#include "stats/loss.h"

/* Fewer than the usual rounds will do once every speed's interval is this narrow. */
enum { USUAL_ROUNDS = 6 };
#define PRECISE_RATIO 1.033

/* A scan that is proven slower, and seems to keep no more than this share of its limit, is not
 * worth the rounds that would prove it below the limit. Nor is one that seems to keep the second
 * share. */
#define SLOWER_SHARE 0.97
#define HOPELESS_SHARE 0.7

/* A doubtful scan must clear its limit by this share of its margin, and by this much at most. */
#define DOUBT_SHARE (1.0 / 3)
#define MOST_DOUBT 0.02

size_t turns_add_side(Turns *turns, Setting setting) {
    for (size_t side = 0; side < turns->rounds.n_sides; side++)
        if (setting_equal(turns->sides[side], setting))
            return side;
    turns->sides[turns->rounds.n_sides] = setting;
    turns->scans[turns->rounds.n_sides] = ALL_SCANS;
    return turns->rounds.n_sides++;
}

Ratio turns_speed(const Turns *turns, size_t side, size_t figure) {
    const Series *speeds = &turns->speeds[side][figure];
    Estimate speed = series_estimate(speeds, NULL);
    return ratio_with_margin(speed.mean, fmax(estimate_margin(speed), series_margin(speeds)));
}

Ratio turns_gain(const Turns *turns, size_t side, size_t base, size_t figure) {
    return series_ratio(&turns->speeds[side][figure], &turns->speeds[base][figure],
                        SHORT_TRIAL_MARGIN);
}

static int take_turn(void *state, size_t side, Error *error) {
    Turns *turns = state;
    if (turns->retired[side])
        return 1;
    PgTrial trial = {.database = turns->database, .scans = turns->scans[side]};
    TrialRequest request = {.phase = PHASE_GAIN,
                            .direction = DIRECTION_READ,
                            .setting = turns->sides[side],
                            .bytes = 1,
                            .deadline_usec = UINT64_MAX};
    Work work = {.run = postgres_trial_run, .state = &trial};
    Sample sample;
    int r = runner_required_trial(turns->rounds.runner, work, request, &sample, error);
    if (r == 0)
        return fail(error, ENOTSUP, "a scan of PostgreSQL read nothing");
    if (r < 0)
        return r;

    double speeds[FIGURES] = {[FIGURE_COLD] =
                                  sqrt(trial.speeds[SCAN_SEQUENTIAL] * trial.speeds[SCAN_BITMAP])};
    memcpy(speeds, trial.speeds, sizeof trial.speeds);
    for (size_t figure = 0; figure < FIGURES; figure++)
        turns->speeds[side][figure].values[turns->rounds.n] = speeds[figure];
    return 1;
}

void turns_init(Turns *turns, Database *database, Setting baseline) {
    memset(turns, 0, sizeof *turns);
    turns->database = database;
    turns->rounds = (Rounds){.runner = database->runner, .take_turn = take_turn, .state = turns};
    turns_add_side(turns, baseline);
}

int turns_run_round(Turns *turns, Error *error) {
    int r = rounds_run_next(&turns->rounds, error);
    return MIN(r, 0);
}

size_t turns_taken(const Turns *turns, size_t side, size_t figure) {
    double logs[MOST_ROUNDS];
    return series_logs(&turns->speeds[side][figure], NULL, logs);
}

static bool is_precise(const Turns *turns, size_t side, size_t figure) {
    Ratio speed = turns_speed(turns, side, figure);
    return speed.high <= PRECISE_RATIO * speed.ratio;
}

static bool has_enough(const Turns *turns, Standing standing) {
    size_t n = turns->rounds.n;
    if (n < FEWEST_ROUNDS || standing == STANDING_OPEN)
        return n >= MOST_SERVER_ROUNDS;
    if (standing == STANDING_LOST || n >= USUAL_ROUNDS)
        return true;
    for (size_t side = 0; side < turns->rounds.n_sides; side++)
        for (size_t figure = 0; figure < FIGURES; figure++)
            if (turns_taken(turns, side, figure) > 0 && !is_precise(turns, side, figure))
                return false;
    return true;
}

bool turns_are_over(const Turns *turns, Standing standing, uint64_t first_left_usec,
                    double time_share) {
    double allowed_usec = time_share * (double)first_left_usec;
    return !rounds_next_fits(&turns->rounds, allowed_usec - (double)turns->rounds.usec) ||
           has_enough(turns, standing);
}

Standing turns_judge_harm(const Turns *turns, size_t side, Scan scan) {
    Ratio gain = turns_gain(turns, side, BASELINE_SIDE, scan);
    if (turns_taken(turns, side, scan) < FEWEST_ROUNDS)
        return STANDING_OPEN;
    if (is_slower(gain, 1, least_share(scan)) ||
        is_slower(gain, SLOWER_SHARE * least_share(scan), 1) || gain.ratio < HOPELESS_SHARE)
        return STANDING_LOST;
    return gain.low >= least_share(scan) ? STANDING_SETTLED : STANDING_OPEN;
}

bool turns_seem_to_harm(const Turns *turns, size_t side, Scan scan) {
    Ratio gain = turns_gain(turns, side, BASELINE_SIDE, scan);
    return gain.ratio - fmin(DOUBT_SHARE * (gain.ratio - gain.low), MOST_DOUBT) < least_share(scan);
}
