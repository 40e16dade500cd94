#include "daemon/worker/workloads/postgres_verdict.h"

#include "base/text.h"
#include "daemon/worker/workloads/postgres_trial.h"
#include "stats/estimate.h"

/* Of the time that is left when each begins. The queries come last, and may use all the rest. */
#define COMMITS_TIME_SHARE 0.2
#define VACUUM_TIME_SHARE 0.45

/* Two rounds give an interval. More than the usual number are run only while a verdict is open. */
enum { FEWEST_ROUNDS = 2, USUAL_ROUNDS = 6, MOST_ROUNDS = 16, MAX_SIDES = WAL_SYNC_METHODS };

/* A smaller gain is not worth another line in the configuration. */
#define LEAST_GAIN 1.05

/* How far short scans may misjudge long ones, in logs. No number of rounds removes that. */
#define SHORT_TRIAL_MARGIN 0.02
#define WIDEST_MARGIN 3.0

/* What a trial gives: the scans' speeds by their numbers, and these two. */
enum { FIGURE_QUERIES = SCAN_END, FIGURE_COMMITS, FIGURES };

/* Settings that take turns. The first is the one that the others are held against. */
typedef struct Rounds {
    Exercise exercise;
    Setting sides[MAX_SIDES];
    size_t n_sides, n;
    double log_speeds[MAX_SIDES][FIGURES][MOST_ROUNDS];
} Rounds;

/* Returns the side's number. */
static size_t add_side(Rounds *rounds, Setting setting) {
    for (size_t side = 0; side < rounds->n_sides; side++)
        if (setting_equal(rounds->sides[side], setting))
            return side;
    rounds->sides[rounds->n_sides] = setting;
    return rounds->n_sides++;
}

static Ratio with_interval(const double *logs, size_t n) {
    Estimate estimate = plain_mean(logs, n);
    estimate.sd = hypot(student_95((double)n - 1) * estimate.sd, SHORT_TRIAL_MARGIN);
    estimate.sd = fmin(estimate.sd, WIDEST_MARGIN);
    return estimate_ratio(estimate, 1);
}

static Ratio gain_of(const Rounds *rounds, size_t side, size_t base, size_t figure) {
    if (side == base)
        return (Ratio){.ratio = 1, .low = 1, .high = 1};
    double logs[MOST_ROUNDS] = {0};
    for (size_t i = 0; i < rounds->n; i++)
        logs[i] = rounds->log_speeds[side][figure][i] - rounds->log_speeds[base][figure][i];
    return with_interval(logs, rounds->n);
}

static Ratio speed_of(const Rounds *rounds, size_t side, size_t figure) {
    return with_interval(rounds->log_speeds[side][figure], rounds->n);
}

static Rate rate_of(const Rounds *rounds, size_t side, size_t figure) {
    Ratio speed = speed_of(rounds, side, figure);
    return (Rate){.bytes_per_second = (uint64_t)ceil(speed.ratio * SEC),
                  .low = (uint64_t)(speed.low * SEC),
                  .high = (uint64_t)ceil(speed.high * SEC)};
}

static bool is_proven(Ratio gain) {
    return gain.low > 1 && gain.ratio > LEAST_GAIN;
}

static bool is_too_slow(Ratio gain) {
    return gain.ratio < 1 / MOST_SLOWDOWN;
}

static bool may_be_too_slow_or_not(Ratio gain) {
    return gain.low < 1 / MOST_SLOWDOWN && gain.high > 1 / MOST_SLOWDOWN;
}

/* Whether more rounds could still change what is recommended. */
static bool is_open(const Rounds *rounds) {
    size_t last = rounds->n_sides - 1;
    if (rounds->exercise == EXERCISE_VACUUM)
        return may_be_too_slow_or_not(gain_of(rounds, last, 0, SCAN_VACUUM));
    if (rounds->exercise == EXERCISE_COMMITS || last == 0)
        return false;
    return gain_of(rounds, last, 0, FIGURE_QUERIES).low <= 1 ||
           may_be_too_slow_or_not(gain_of(rounds, last, 0, SCAN_SEQUENTIAL)) ||
           may_be_too_slow_or_not(gain_of(rounds, last, 0, SCAN_BITMAP));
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

static int run_rounds(Database *database, Rounds *rounds, double time_share, Error *error) {
    Runner *runner = database->runner;
    uint64_t start_usec = runner_now(runner);
    double allowed_usec = time_share * (double)runner_time_left(runner);
    while (rounds->n < MOST_ROUNDS) {
        size_t order[MAX_SIDES] = {0, 1, 2, 3};
        random_shuffle(&runner->random, order, rounds->n_sides);
        for (size_t turn = 0; turn < rounds->n_sides; turn++) {
            int r = run_side(database, rounds, order[turn], error);
            if (r < 0)
                return r;
        }
        rounds->n++;

        double round_usec = (double)(runner_now(runner) - start_usec) / (double)rounds->n;
        bool has_time = round_usec * (double)(rounds->n + 1) <= allowed_usec;
        bool has_enough = rounds->n >= USUAL_ROUNDS && !is_open(rounds);
        if (rounds->n >= FEWEST_ROUNDS && (!has_time || has_enough))
            break;
    }
    return 0;
}

/* Of the methods that are proven faster than the default, a later one must beat the earlier. */
static int choose_wal_method(Database *database, PostgresResult *result, uint32_t *ret,
                             Error *error) {
    Rounds rounds = {.exercise = EXERCISE_COMMITS};
    for (uint32_t method = 0; method < WAL_SYNC_METHODS; method++) {
        Setting setting = database->defaults;
        setting.values[PG_WAL_SYNC_METHOD] = method;
        add_side(&rounds, setting);
    }
    int r = postgres_commits_begin(database, error);
    if (r == 0)
        r = run_rounds(database, &rounds, COMMITS_TIME_SHARE, error);
    if (r == 0)
        r = postgres_commits_end(database, error);
    if (r < 0)
        return r;

    uint32_t chosen = WAL_FDATASYNC;
    for (uint32_t method = 0; method < WAL_SYNC_METHODS; method++) {
        CommitResult *commit = LIST_APPEND(result->commits);
        if (!commit)
            return fail_memory(error);
        *commit = (CommitResult){.usec = 1 / speed_of(&rounds, method, FIGURE_COMMITS).ratio,
                                 .gain = gain_of(&rounds, method, WAL_FDATASYNC, FIGURE_COMMITS)};
        TEXT_SET(commit->method, wal_sync_method_names[method]);
        if (is_proven(commit->gain) && is_proven(gain_of(&rounds, method, chosen, FIGURE_COMMITS)))
            chosen = method;
    }
    *ret = chosen;
    return 0;
}

static Setting with_deeper_vacuum(Setting setting) {
    if (postgres_has_knob(setting, PG_MAINTENANCE_IO_CONCURRENCY)) {
        KnobValues values = setting.knobs->items[PG_MAINTENANCE_IO_CONCURRENCY].searched;
        setting.values[PG_MAINTENANCE_IO_CONCURRENCY] = values.items[values.n - 1];
    }
    return setting;
}

/* Which side of each kind of rounds stands for the final setting. */
typedef struct Outcome {
    Rounds queries, vacuum;
    size_t query_side, vacuum_side;
} Outcome;

static int measure_scans(Database *database, Setting pick, Outcome *outcome, Error *error) {
    Rounds *vacuum = &outcome->vacuum;
    *vacuum = (Rounds){.exercise = EXERCISE_VACUUM};
    add_side(vacuum, database->defaults);
    size_t plain = add_side(vacuum, pick);
    size_t deeper = add_side(vacuum, with_deeper_vacuum(pick));
    int r = run_rounds(database, vacuum, VACUUM_TIME_SHARE, error);
    if (r < 0)
        return r;
    outcome->vacuum_side = is_proven(gain_of(vacuum, deeper, plain, SCAN_VACUUM)) ? deeper : plain;

    outcome->queries = (Rounds){.exercise = EXERCISE_QUERIES};
    add_side(&outcome->queries, database->defaults);
    outcome->query_side = add_side(&outcome->queries, pick);
    return run_rounds(database, &outcome->queries, 1, error);
}

static ScanResult result_of(const Outcome *outcome, Scan scan) {
    const Rounds *rounds = scan == SCAN_VACUUM ? &outcome->vacuum : &outcome->queries;
    size_t side = scan == SCAN_VACUUM ? outcome->vacuum_side : outcome->query_side;
    ScanResult result = {.rate = rate_of(rounds, side, scan),
                         .gain = gain_of(rounds, side, 0, scan)};
    TEXT_SET(result.name, scan_names[scan]);
    return result;
}

/* Returns 1 if the pick has to give way to the defaults. */
static int judge_pick(Runner *runner, const Outcome *outcome, Error *error) {
    if (outcome->query_side == 0)
        return 0;
    const char *pick = SETTING_TEXT(outcome->queries.sides[outcome->query_side]);
    FOR_EACH_SCAN(scan) {
        Ratio gain = result_of(outcome, scan).gain;
        if (is_too_slow(gain))
            return runner_warn(runner, error, "slower_scan",
                               "the defaults stay, because the search's pick (%s) made the %s scan "
                               "take %.0f%% longer",
                               pick, scan_names[scan], 100 * (1 / gain.ratio - 1))
                       ?: 1;
    }
    return gain_of(&outcome->queries, outcome->query_side, 0, FIGURE_QUERIES).low <= 1;
}

int postgres_verdict(Database *database, Recommendation *found, Error *error) {
    uint32_t wal_method = WAL_FDATASYNC;
    int r = choose_wal_method(database, &found->postgres, &wal_method, error);
    if (r < 0)
        return r;
    Outcome outcome;
    r = measure_scans(database, found->setting, &outcome, error);
    if (r == 0)
        r = judge_pick(database->runner, &outcome, error);
    if (r < 0)
        return r;
    if (r > 0) {
        outcome.query_side = 0;
        outcome.vacuum_side = 0;
    }

    found->setting = outcome.vacuum.sides[outcome.vacuum_side];
    found->setting.values[PG_WAL_SYNC_METHOD] = wal_method;
    found->read = rate_of(&outcome.queries, outcome.query_side, FIGURE_QUERIES);
    found->gain_over_default = gain_of(&outcome.queries, outcome.query_side, 0, FIGURE_QUERIES);
    FOR_EACH_SCAN(scan) {
        ScanResult *added = LIST_APPEND(found->postgres.scans);
        if (!added)
            return fail_memory(error);
        *added = result_of(&outcome, scan);
    }
    return 0;
}
