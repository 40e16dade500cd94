#include "consumers/postgres/worker/rounds.h"

#include "stats/estimate.h"

/* Fewer than the usual rounds will do once every speed's interval is this narrow. */
enum { FEWEST_ROUNDS = 2, USUAL_ROUNDS = 6 };
#define PRECISE_RATIO 1.03

/* How far short scans may misjudge long ones, in logs. No number of rounds removes that. */
#define SHORT_TRIAL_MARGIN 0.02
#define WIDEST_MARGIN 3.0

size_t rounds_add_side(Rounds *rounds, Setting setting) {
    for (size_t side = 0; side < rounds->n_sides; side++)
        if (setting_equal(rounds->sides[side], setting))
            return side;
    rounds->sides[rounds->n_sides] = setting;
    return rounds->n_sides++;
}

static Ratio with_interval(double *logs, size_t n, double least_margin) {
    double degrees = 0;
    Estimate estimate = trimmed_mean(logs, n, &degrees);
    double margin = fmax(student_95(degrees) * estimate.sd, least_margin);
    estimate.sd = fmin(hypot(margin, SHORT_TRIAL_MARGIN), WIDEST_MARGIN);
    return estimate_ratio(estimate, 1);
}

Ratio rounds_speed(const Rounds *rounds, size_t side, size_t figure) {
    double logs[MOST_SERVER_ROUNDS];
    memcpy(logs, rounds->log_speeds[side][figure], sizeof logs);
    double margin = series_margin(logs, rounds->n);
    return with_interval(logs, rounds->n, margin);
}

Ratio rounds_gain(const Rounds *rounds, size_t side, size_t base, size_t figure) {
    if (side == base)
        return (Ratio){.ratio = 1, .low = 1, .high = 1};
    double logs[MOST_SERVER_ROUNDS] = {0};
    for (size_t i = 0; i < rounds->n; i++)
        logs[i] = rounds->log_speeds[side][figure][i] - rounds->log_speeds[base][figure][i];
    return with_interval(logs, rounds->n, 0);
}

static bool is_precise(const Rounds *rounds) {
    for (size_t side = 0; side < rounds->n_sides; side++)
        for (size_t figure = 0; figure < FIGURES; figure++) {
            Ratio speed = rounds_speed(rounds, side, figure);
            if (speed.high > PRECISE_RATIO * speed.ratio)
                return false;
        }
    return true;
}

static int run_side(Database *database, Rounds *rounds, size_t side, Error *error) {
    bool commits = rounds->exercise == EXERCISE_COMMITS;
    PgTrial trial = {.database = database, .exercise = rounds->exercise};
    TrialRequest request = {.phase = PHASE_GAIN,
                            .direction = commits ? DIRECTION_WRITE : DIRECTION_READ,
                            .setting = rounds->sides[side],
                            .bytes = 1,
                            .deadline_usec = UINT64_MAX};
    Sample sample;
    int r =
        runner_required_trial(database->runner, (Work){.run = postgres_trial_run, .state = &trial},
                              request, &sample, error);
    if (r < 0)
        return r;
    if (r == 0)
        return fail(error, ENOTSUP, "the budget ran out before the commits; raise --max-write");

    double speeds[FIGURES] = {
        [FIGURE_QUERIES] = sample.speed, [FIGURE_COMMITS] = commits ? 1 / trial.commit_usec : 0};
    memcpy(speeds, trial.speeds, sizeof trial.speeds);
    for (size_t figure = 0; figure < FIGURES; figure++)
        if (speeds[figure] > 0)
            rounds->log_speeds[side][figure][rounds->n] = log(speeds[figure]);
    return 0;
}

static int run_round(Database *database, Rounds *rounds, Error *error) {
    size_t order[MAX_SIDES] = {0, 1, 2, 3};
    random_shuffle(&database->runner->random, order, rounds->n_sides);
    for (size_t turn = 0; turn < rounds->n_sides; turn++) {
        int r = run_side(database, rounds, order[turn], error);
        if (r < 0)
            return r;
    }
    rounds->n++;
    return 0;
}

static bool has_enough(const Rounds *rounds, Standing standing) {
    if (rounds->n <= FEWEST_ROUNDS || standing == STANDING_OPEN || standing == STANDING_BEHIND)
        return rounds->n == MOST_SERVER_ROUNDS;
    return standing == STANDING_LOST || rounds->n >= USUAL_ROUNDS || is_precise(rounds);
}

bool rounds_are_over(const Rounds *rounds, Standing standing, uint64_t used_usec,
                     uint64_t first_left_usec, double time_share) {
    uint64_t spare_usec = standing <= STANDING_BEHIND ? rounds->spare_usec : 0;
    double allowed_usec = time_share * (double)less_by(first_left_usec, spare_usec);
    double round_usec = (double)used_usec / (double)rounds->n;
    return (double)used_usec + round_usec > allowed_usec || has_enough(rounds, standing);
}

int rounds_run(Database *database, Rounds *rounds, double time_share,
               Standing (*judge)(const Rounds *rounds), Error *error) {
    const Runner *runner = database->runner;
    uint64_t start_usec = runner_now(runner);
    uint64_t left_usec = runner_time_left(runner);
    for (;;) {
        int r = run_round(database, rounds, error);
        if (r < 0)
            return r;
        if (rounds->n < FEWEST_ROUNDS)
            continue;
        uint64_t used_usec = runner_now(runner) - start_usec;
        if (rounds_are_over(rounds, judge(rounds), used_usec, left_usec, time_share))
            return 0;
    }
}
