#include "consumers/postgres/worker/rounds.h"

/* Fewer than the usual rounds will do once every speed's interval is this narrow. */
enum { FEWEST_ROUNDS = 2, USUAL_ROUNDS = 6 };
#define PRECISE_RATIO 1.033

size_t turns_add_side(Turns *turns, Setting setting) {
    for (size_t side = 0; side < turns->rounds.n_sides; side++)
        if (setting_equal(turns->sides[side], setting))
            return side;
    turns->sides[turns->rounds.n_sides] = setting;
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

static bool is_precise(const Turns *turns) {
    for (size_t side = 0; side < turns->rounds.n_sides; side++)
        for (size_t figure = 0; figure < FIGURES; figure++) {
            Ratio speed = turns_speed(turns, side, figure);
            if (turns->speeds[side][figure].values[0] > 0 &&
                speed.high > PRECISE_RATIO * speed.ratio)
                return false;
        }
    return true;
}

static int take_turn(void *state, size_t side, Error *error) {
    Turns *turns = state;
    bool commits = turns->exercise == EXERCISE_COMMITS;
    PgTrial trial = {.database = turns->database, .exercise = turns->exercise};
    TrialRequest request = {.phase = PHASE_GAIN,
                            .direction = commits ? DIRECTION_WRITE : DIRECTION_READ,
                            .setting = turns->sides[side],
                            .bytes = 1,
                            .deadline_usec = UINT64_MAX};
    Work work = {.run = postgres_trial_run, .state = &trial};
    Sample sample;
    int r = runner_required_trial(turns->rounds.runner, work, request, &sample, error);
    if (r <= 0)
        return r;

    double speeds[FIGURES] = {
        [FIGURE_QUERIES] = sample.speed, [FIGURE_COMMITS] = commits ? 1 / trial.commit_usec : 0};
    memcpy(speeds, trial.speeds, sizeof trial.speeds);
    for (size_t figure = 0; figure < FIGURES; figure++)
        turns->speeds[side][figure].values[turns->rounds.n] = speeds[figure];
    return 1;
}

static bool has_enough(const Turns *turns, Standing standing) {
    size_t n = turns->rounds.n;
    if (n <= FEWEST_ROUNDS || standing == STANDING_OPEN || standing == STANDING_BEHIND)
        return n == MOST_SERVER_ROUNDS;
    return standing == STANDING_LOST || n >= USUAL_ROUNDS || is_precise(turns);
}

bool turns_are_over(const Turns *turns, Standing standing, uint64_t first_left_usec,
                    double time_share) {
    uint64_t spare_usec = standing <= STANDING_BEHIND ? turns->spare_usec : 0;
    double allowed_usec = time_share * (double)less_by(first_left_usec, spare_usec);
    return !rounds_next_fits(&turns->rounds, allowed_usec - (double)turns->rounds.usec) ||
           has_enough(turns, standing);
}

int turns_run(Turns *turns, double time_share, Standing (*judge)(const Turns *turns),
              Error *error) {
    Rounds *rounds = &turns->rounds;
    rounds->runner = turns->database->runner;
    rounds->take_turn = take_turn;
    rounds->state = turns;
    uint64_t left_usec = runner_time_left(rounds->runner);
    while (rounds->n < FEWEST_ROUNDS ||
           !turns_are_over(turns, judge(turns), left_usec, time_share)) {
        int r = rounds_run_next(rounds, error);
        if (r <= 0)
            return r
                       ?: fail(error, ENOTSUP,
                               "the budget ran out before the commits; raise --max-write");
    }
    return 0;
}
