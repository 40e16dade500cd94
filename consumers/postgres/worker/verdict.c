#include "consumers/postgres/worker/verdict.h"

#include "base/numbers.h"
#include "base/text.h"
#include "consumers/postgres/worker/rounds.h"
#include "stats/loss.h"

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
    int r = postgres_commits_begin(database, error);
    if (r == 0)
        r = turns_run(&turns, COMMITS_TIME_SHARE, judge_commits, error);
    if (r == 0)
        r = postgres_commits_end(database, error);
    if (r < 0)
        return r;

    uint32_t chosen = WAL_FDATASYNC;
    for (uint32_t method = 0; method < WAL_SYNC_METHODS; method++) {
        CommitResult *commit = LIST_APPEND(result->commits);
        if (!commit)
            return fail_memory(error);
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

/* The rounds of one setting, and which side of each stands for it. */
typedef struct Outcome {
    Turns queries, vacuum;
    size_t query_side, vacuum_side;
} Outcome;

static int measure_queries(Database *database, Setting setting, uint64_t spare_usec,
                           Outcome *outcome, Error *error) {
    outcome->queries =
        (Turns){.database = database, .exercise = EXERCISE_QUERIES, .spare_usec = spare_usec};
    turns_add_side(&outcome->queries, database->defaults);
    outcome->query_side = turns_add_side(&outcome->queries, setting);
    return turns_run(&outcome->queries, QUERIES_TIME_SHARE, judge_queries, error);
}

static int measure_vacuum(Database *database, Setting setting, uint64_t spare_usec,
                          Outcome *outcome, Error *error) {
    Turns *turns = &outcome->vacuum;
    *turns = (Turns){.database = database, .exercise = EXERCISE_VACUUM, .spare_usec = spare_usec};
    turns_add_side(turns, database->defaults);
    turns_add_side(turns, setting);
    if (postgres_has_knob(setting, PG_MAINTENANCE_IO_CONCURRENCY)) {
        KnobValues values = setting.knobs->items[PG_MAINTENANCE_IO_CONCURRENCY].searched;
        setting.values[PG_MAINTENANCE_IO_CONCURRENCY] = values.items[values.n - 1];
        turns_add_side(turns, setting);
    }
    int r = turns_run(turns, VACUUM_TIME_SHARE, judge_vacuum, error);
    if (r < 0)
        return r;
    outcome->vacuum_side = find_vacuum_side(turns);
    return 0;
}

static Rate rate_of(const Turns *turns, size_t side, size_t figure) {
    Ratio speed = turns_speed(turns, side, figure);
    return (Rate){.bytes_per_second = (uint64_t)ceil(speed.ratio * SEC),
                  .low = (uint64_t)(speed.low * SEC),
                  .high = (uint64_t)ceil(speed.high * SEC)};
}

static ScanResult result_of(const Outcome *outcome, Scan scan) {
    const Turns *turns = scan == SCAN_VACUUM ? &outcome->vacuum : &outcome->queries;
    size_t side = scan == SCAN_VACUUM ? outcome->vacuum_side : outcome->query_side;
    ScanResult result = {.rate = rate_of(turns, side, scan),
                         .gain = turns_gain(turns, side, DEFAULTS_SIDE, scan)};
    TEXT_SET(result.name, scan_names[scan]);
    return result;
}

static Ratio query_gain(const Outcome *outcome) {
    return turns_gain(&outcome->queries, outcome->query_side, DEFAULTS_SIDE, FIGURE_QUERIES);
}

/* Returns 1 if the scan is not too slow. */
static int check_scan(Runner *runner, const Outcome *outcome, Scan scan, Error *error) {
    Ratio gain = result_of(outcome, scan).gain;
    if (gain.ratio >= 1 / MOST_SLOWDOWN)
        return 1;
    const char *doubt = is_slower(gain, 1, 1 / MOST_SLOWDOWN)
                            ? ""
                            : "; that may be noise, which a longer --time would tell";
    return runner_warn(runner, error, "slower_scan",
                       "a setting that the search preferred (%s) was given up, because it made the "
                       "%s scan take %.0f%% longer%s",
                       SETTING_TEXT(outcome->queries.sides[outcome->query_side]), scan_names[scan],
                       100 * (1 / gain.ratio - 1), doubt);
}

/* Returns 1 if the setting is proven faster than the defaults, and slows no scan too much. */
static int try_setting(Database *database, Setting setting, uint64_t spare_usec, Outcome *outcome,
                       Error *error) {
    int r = measure_queries(database, setting, spare_usec, outcome, error);
    if (r < 0)
        return r;
    r = check_scan(database->runner, outcome, SCAN_SEQUENTIAL, error);
    if (r > 0)
        r = check_scan(database->runner, outcome, SCAN_BITMAP, error);
    if (r <= 0 || query_gain(outcome).low <= 1)
        return MIN(r, 0);
    r = measure_vacuum(database, setting, spare_usec, outcome, error);
    if (r < 0)
        return r;
    return check_scan(database->runner, outcome, SCAN_VACUUM, error);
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
    outcome->query_side = DEFAULTS_SIDE;
    outcome->vacuum_side = DEFAULTS_SIDE;
    if (outcome->vacuum.rounds.n > 0)
        return 0;
    return measure_vacuum(database, database->defaults, 0, outcome, error);
}

static int warn_of_doubt(Runner *runner, const PostgresResult *result, Error *error) {
    FOR_EACH(scan, result->scans)
        if (scan->gain.low < 1 / MOST_SLOWDOWN)
            return runner_warn(
                runner, error, "noisy",
                "the trials varied too much to rule out that the %s scan takes over "
                "%.0f%% longer than with the defaults; a longer --time makes it surer",
                scan->name, 100 * (MOST_SLOWDOWN - 1));
    return 0;
}

int postgres_verdict(Database *database, Setting second, Result *found, Error *error) {
    uint32_t wal_method = WAL_FDATASYNC;
    Outcome outcome = {0};
    int r = choose_wal_method(database, &found->details.postgres, &wal_method, error);
    if (r == 0)
        r = settle_reads(database, found->setting, second, &outcome, error);
    if (r < 0)
        return r;

    found->setting = outcome.vacuum.sides[outcome.vacuum_side];
    found->setting.values[PG_WAL_SYNC_METHOD] = wal_method;
    found->read = rate_of(&outcome.queries, outcome.query_side, FIGURE_QUERIES);
    found->gain_over_default = query_gain(&outcome);
    FOR_EACH_SCAN(scan) {
        ScanResult *added = LIST_APPEND(found->details.postgres.scans);
        if (!added)
            return fail_memory(error);
        *added = result_of(&outcome, scan);
    }
    return warn_of_doubt(database->runner, &found->details.postgres, error);
}
