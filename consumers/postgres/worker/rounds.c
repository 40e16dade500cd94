#include "consumers/postgres/worker/rounds.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "base/text.h"
#include "stats/loss.h"

/* Fewer than the usual rounds will do once every speed's interval is this narrow. */
enum { FEWEST_ROUNDS = 2, USUAL_ROUNDS = 6 };
#define PRECISE_RATIO 1.033

/* The most that each may take of the time that is left when it begins. */
#define COMMITS_TIME_SHARE 0.12
#define QUERIES_TIME_SHARE 0.6
#define VACUUM_TIME_SHARE 0.9

/* A second choice gets its turn only if the first has left this share of the time. A first choice
 * near the limit of a slowdown would use it all to find out, so it has to spare somewhat more. */
#define SECOND_CHOICE_TIME_SHARE 0.3
#define SPARED_TIME_SHARE 0.4

/* No scan may take more than this many times as long as with the defaults. */
#define MOST_SLOWDOWN 1.1

/* A smaller gain is not worth another line in the configuration. */
#define LEAST_GAIN 1.05

enum { DEFAULTS_SIDE = 0 };

/* Returns the side's number. A setting that is there already keeps its own. */
static size_t turns_add_side(Turns *turns, Setting setting) {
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

/* Runs the two rounds that an interval needs, and then more until they are over. */
static int turns_run(Turns *turns, double time_share, Standing (*judge)(const Turns *turns),
                     Error *error) {
    Rounds *rounds = &turns->rounds;
    rounds->runner = turns->database->runner;
    rounds->take_turn = take_turn;
    rounds->state = turns;
    uint64_t left_usec = runner_time_left(rounds->runner);
    while (rounds->n < FEWEST_ROUNDS ||
           !turns_are_over(turns, judge(turns), left_usec, time_share)) {
        int r = rounds_run_next(rounds, error);
        if (r < 0)
            return r;
        if (r == 0)
            return fail(error, ENOTSUP, "the budget ran out before the commits; raise --max-write");
    }
    return 0;
}

static bool is_proven(Ratio gain) {
    return is_faster(gain, LEAST_GAIN, 1);
}

static Standing judge_slowdown(const Turns *turns, size_t side, Scan scan) {
    Ratio gain = turns_gain(turns, side, DEFAULTS_SIDE, scan);
    if (is_slower(gain, 1, 1 / MOST_SLOWDOWN))
        return STANDING_LOST;
    if (gain.low >= 1 / MOST_SLOWDOWN)
        return STANDING_SETTLED;
    return gain.ratio < 1 ? STANDING_BEHIND : STANDING_OPEN;
}

static Standing judge_queries(const Turns *turns) {
    size_t side = turns->rounds.n_sides - 1;
    if (side == DEFAULTS_SIDE)
        return STANDING_SETTLED;
    Standing sequential = judge_slowdown(turns, side, SCAN_SEQUENTIAL);
    Standing bitmap = judge_slowdown(turns, side, SCAN_BITMAP);
    Standing worse = MIN(sequential, bitmap);
    bool gains = turns_gain(turns, side, DEFAULTS_SIDE, FIGURE_QUERIES).low > 1;
    return MIN(worse, gains ? STANDING_SETTLED : STANDING_OPEN);
}

/* The last side is the one before it with a deeper vacuum, if this version has that knob. */
static size_t find_vacuum_side(const Turns *turns) {
    size_t last = turns->rounds.n_sides - 1;
    if (!postgres_has_knob(turns->sides[last], PG_MAINTENANCE_IO_CONCURRENCY))
        return last;
    return is_proven(turns_gain(turns, last, last - 1, SCAN_VACUUM)) ? last : last - 1;
}

static Standing judge_vacuum(const Turns *turns) {
    return judge_slowdown(turns, find_vacuum_side(turns), SCAN_VACUUM);
}

static Standing judge_commits(const Turns *turns) {
    (void)turns;
    return STANDING_SETTLED;
}

/* Of the methods that are proven faster than the default, a later one must beat the earlier. */
static int choose_wal_method(Database *database, PostgresResult *result, uint32_t *ret,
                             Error *error) {
    Turns turns = {.database = database, .exercise = EXERCISE_COMMITS};
    for (uint32_t method = 0; method < WAL_SYNC_METHODS; method++) {
        Setting setting = database->defaults;
        setting.values[PG_WAL_SYNC_METHOD] = method;
        turns_add_side(&turns, setting);
    }
    /* The trials share a server, since a durable one is slow to start and to stop. */
    Cluster *cluster = &database->cluster;
    int r = cluster_start(cluster, DUTY_COMMIT, database->defaults, database->n_clients, error);
    if (r == 0)
        r = turns_run(&turns, COMMITS_TIME_SHARE, judge_commits, error);
    if (r == 0)
        r = cluster_ask(cluster, 0, "ALTER SYSTEM RESET ALL; SELECT 'ok', '';\n", NULL, error);
    if (r == 0)
        r = cluster_stop(cluster, error);
    if (r < 0)
        return r;

    uint32_t chosen = WAL_FDATASYNC;
    for (uint32_t method = 0; method < WAL_SYNC_METHODS; method++) {
        CommitResult *commit = LIST_ADD(result->commits);
        *commit = (CommitResult){.usec = 1 / turns_speed(&turns, method, FIGURE_COMMITS).ratio,
                                 .gain = turns_gain(&turns, method, WAL_FDATASYNC, FIGURE_COMMITS)};
        TEXT_SET(commit->method, wal_sync_method_names[method]);
        if (is_proven(commit->gain) &&
            is_proven(turns_gain(&turns, method, chosen, FIGURE_COMMITS)))
            chosen = method;
    }
    *ret = chosen;
    return 0;
}

/* The rounds of one setting. */
typedef struct Outcome {
    Turns queries, vacuum;
} Outcome;

static Turns turns_against_defaults(Database *database, Exercise exercise, Setting setting,
                                    uint64_t spare_usec) {
    Turns turns = {.database = database, .exercise = exercise, .spare_usec = spare_usec};
    turns_add_side(&turns, database->defaults);
    turns.chosen = turns_add_side(&turns, setting);
    return turns;
}

static int measure_vacuum(Database *database, Setting setting, uint64_t spare_usec,
                          Outcome *outcome, Error *error) {
    Turns *turns = &outcome->vacuum;
    *turns = turns_against_defaults(database, EXERCISE_VACUUM, setting, spare_usec);
    if (postgres_has_knob(setting, PG_MAINTENANCE_IO_CONCURRENCY)) {
        KnobValues values = setting.knobs->items[PG_MAINTENANCE_IO_CONCURRENCY].searched;
        setting.values[PG_MAINTENANCE_IO_CONCURRENCY] = values.items[values.n - 1];
        turns_add_side(turns, setting);
    }
    int r = turns_run(turns, VACUUM_TIME_SHARE, judge_vacuum, error);
    if (r == 0)
        outcome->vacuum.chosen = find_vacuum_side(turns);
    return r;
}

static Rate rate_of(const Turns *turns, size_t figure) {
    Ratio speed = turns_speed(turns, turns->chosen, figure);
    return (Rate){.bytes_per_second = (uint64_t)ceil(speed.ratio * SEC),
                  .low = (uint64_t)(speed.low * SEC),
                  .high = (uint64_t)ceil(speed.high * SEC)};
}

static ScanResult result_of(const Outcome *outcome, Scan scan) {
    const Turns *turns = scan == SCAN_VACUUM ? &outcome->vacuum : &outcome->queries;
    ScanResult result = {.rate = rate_of(turns, scan),
                         .gain = turns_gain(turns, turns->chosen, DEFAULTS_SIDE, scan)};
    TEXT_SET(result.name, scan_names[scan]);
    return result;
}

static Ratio query_gain(const Outcome *outcome) {
    return turns_gain(&outcome->queries, outcome->queries.chosen, DEFAULTS_SIDE, FIGURE_QUERIES);
}

/* Warns if so. */
static bool slows_scan(Runner *runner, const Outcome *outcome, Scan scan) {
    Ratio gain = result_of(outcome, scan).gain;
    if (gain.ratio >= 1 / MOST_SLOWDOWN)
        return false;
    const char *doubt = is_slower(gain, 1, 1 / MOST_SLOWDOWN)
                            ? ""
                            : "; that may be noise, which a longer --time would tell";
    runner_warn(runner, "slower_scan",
                "a setting that the search preferred (%s) was given up, because it made the "
                "%s scan take %.0f%% longer%s",
                SETTING_TEXT(outcome->queries.sides[outcome->queries.chosen]), scan_names[scan],
                100 * (1 / gain.ratio - 1), doubt);
    return true;
}

/* Returns 1 if the setting is proven faster than the defaults, and slows no scan too much. */
static int try_setting(Database *database, Setting setting, uint64_t spare_usec, Outcome *outcome,
                       Error *error) {
    outcome->queries = turns_against_defaults(database, EXERCISE_QUERIES, setting, spare_usec);
    int r = turns_run(&outcome->queries, QUERIES_TIME_SHARE, judge_queries, error);
    if (r < 0)
        return r;
    if (slows_scan(database->runner, outcome, SCAN_SEQUENTIAL) ||
        slows_scan(database->runner, outcome, SCAN_BITMAP) || query_gain(outcome).low <= 1)
        return 0;
    r = measure_vacuum(database, setting, spare_usec, outcome, error);
    return r < 0 ? r : !slows_scan(database->runner, outcome, SCAN_VACUUM);
}

static int settle_reads(Database *database, Setting pick, Setting second, Outcome *outcome,
                        Error *error) {
    const Runner *runner = database->runner;
    double left_usec = (double)runner_time_left(runner);
    double least_usec = SECOND_CHOICE_TIME_SHARE * left_usec;
    uint64_t spare_usec = second.knobs ? (uint64_t)(SPARED_TIME_SHARE * left_usec) : 0;
    int r = try_setting(database, pick, spare_usec, outcome, error);
    if (r == 0 && second.knobs && (double)runner_time_left(runner) > least_usec)
        r = try_setting(database, second, 0, outcome, error);
    if (r != 0)
        return MIN(r, 0);

    /* The defaults stay. They were a side of every round so far. */
    outcome->queries.chosen = DEFAULTS_SIDE;
    outcome->vacuum.chosen = DEFAULTS_SIDE;
    if (outcome->vacuum.rounds.n > 0)
        return 0;
    return measure_vacuum(database, database->defaults, 0, outcome, error);
}

int postgres_verdict(Database *database, Setting second, Result *found, Error *error) {
    uint32_t wal_method = WAL_FDATASYNC;
    Outcome outcome = {0};
    int r = choose_wal_method(database, &found->details.postgres, &wal_method, error);
    if (r == 0)
        r = settle_reads(database, found->setting, second, &outcome, error);
    if (r < 0)
        return r;

    found->setting = outcome.vacuum.sides[outcome.vacuum.chosen];
    found->setting.values[PG_WAL_SYNC_METHOD] = wal_method;
    found->read = rate_of(&outcome.queries, FIGURE_QUERIES);
    found->gain_over_default = query_gain(&outcome);
    FOR_EACH_SCAN(scan) {
        ScanResult result = result_of(&outcome, scan);
        *LIST_ADD(found->details.postgres.scans) = result;
        if (result.gain.low < 1 / MOST_SLOWDOWN)
            runner_warn(database->runner, "noisy",
                        "the trials varied too much to rule out that the %s scan takes over "
                        "%.0f%% longer than with the defaults; a longer --time makes it surer",
                        result.name, 100 * (MOST_SLOWDOWN - 1));
    }
    return 0;
}
