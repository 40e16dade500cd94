#include "consumers/postgres/worker/verdict.h"

#include "base/units.h"
#include "consumers/postgres/worker/race.h"
#include "stats/loss.h"

/* The time that the race leaves for vacuum's own knob, as that of so many whole trials. */
enum { VACUUM_KEPT_TRIALS = 2 };

/* A smaller gain of vacuum is not worth another line in the configuration. */
#define LEAST_VACUUM_GAIN 1.05

/* A setting that slows cached reads is shown only for this much more in cold scans. */
#define LEAST_TRADE_GAIN 1.05

/* One that slows another scan is mentioned only for this much more. */
#define LEAST_GIVEN_UP_GAIN 1.1

/* An interval that reaches this far below a scan's limit is worth a warning. */
#define DOUBTFUL_SHARE 0.95

typedef struct Finals {
    Database *database;
    Race race;
    Turns vacuum;
    size_t winner; /* Its side in the race. */
} Finals;

static void finals_free(Finals *finals) {
    race_done(&finals->race);
    free(finals);
}
DEFINE_CLEANUP(Finals *, finals_free)

static Rate rate_of(const Turns *turns, size_t side, size_t figure) {
    Ratio speed = turns_speed(turns, side, figure);
    return (Rate){.bytes_per_second = (uint64_t)ceil(speed.ratio * SEC),
                  .low = (uint64_t)(speed.low * SEC),
                  .high = (uint64_t)ceil(speed.high * SEC)};
}

static void add_scan(ScanResultList *scans, const Turns *turns, size_t side, Scan scan) {
    ScanResult *result = LIST_ADD(*scans);
    result->rate = rate_of(turns, side, scan);
    result->gain = turns_gain(turns, side, BASELINE_SIDE, scan);
    TEXT_SET(result->name, scan_names[scan]);
}

static Ratio multiply(Ratio a, Ratio b) {
    return ratio_with_margin(log(a.ratio * b.ratio),
                             hypot(log(a.high / a.ratio), log(b.high / b.ratio)));
}

/* No query feels maintenance_io_concurrency, so the winner runs against itself with another one. */
static int tune_vacuum(Finals *finals, Result *found, Error *error) {
    Turns *turns = &finals->vacuum;
    Setting other = found->setting;
    KnobValues depths = other.knobs->items[PG_MAINTENANCE_IO_CONCURRENCY].searched;
    uint32_t *depth = &other.values[PG_MAINTENANCE_IO_CONCURRENCY];
    uint32_t deepest = depths.items[depths.n - 1];
    *depth = *depth < deepest ? deepest : depths.items[0];
    turns_init(turns, finals->database, found->setting);
    size_t side = turns_add_side(turns, other);
    turns->scans[BASELINE_SIDE] = turns->scans[side] = (ScanSet){{[SCAN_VACUUM] = true}};

    uint64_t left_usec = runner_time_left(finals->database->runner);
    Ratio gain = {0};
    Standing standing = STANDING_OPEN;
    while (left_usec > 0 && !turns_are_over(turns, standing, left_usec, 1)) {
        int r = turns_run_round(turns, error);
        if (r < 0)
            return r;
        gain = turns_gain(turns, side, BASELINE_SIDE, SCAN_VACUUM);
        standing = gain.low > 1 ? STANDING_SETTLED : STANDING_OPEN;
        standing = gain.ratio < LEAST_VACUUM_GAIN ? STANDING_LOST : standing;
    }
    if (!is_faster(gain, LEAST_VACUUM_GAIN, 1))
        return 0;
    found->setting = other;
    ScanResult *scan = &found->details.postgres.scans.items[SCAN_VACUUM - SCAN_SEQUENTIAL];
    scan->rate = rate_of(turns, side, SCAN_VACUUM);
    scan->gain = multiply(scan->gain, gain);
    return 0;
}

static int describe_side(const Finals *finals, size_t side, PostgresAlternative *ret,
                         Error *error) {
    const Turns *turns = &finals->race.turns;
    ret->setting = turns->sides[side];
    ret->read = rate_of(turns, side, FIGURE_COLD);
    ret->gain = turns_gain(turns, side, BASELINE_SIDE, FIGURE_COLD);
    FOR_EACH_SCAN(scan)
        add_scan(&ret->scans, turns, side, scan);
    PgSettings settings = postgres_apply(&finals->database->present, ret->setting);
    return cluster_shared_memory(&finals->database->cluster, &settings, &ret->shared_memory_bytes,
                                 error);
}

static int describe_winner(const Finals *finals, Result *found, Error *error) {
    PostgresResult *result = &found->details.postgres;
    PostgresAlternative own = {0};
    int r = describe_side(finals, finals->winner, &own, error);
    found->setting = own.setting;
    found->read = own.read;
    found->gain_over_default = own.gain;
    result->scans = own.scans;
    result->shared_memory_bytes = own.shared_memory_bytes;
    if (r < 0)
        return r;
    return cluster_shared_memory(&finals->database->cluster, &finals->database->present,
                                 &result->present_shared_memory_bytes, error);
}

static int describe_trade_off(const Finals *finals, PostgresResult *result, Error *error) {
    const Race *race = &finals->race;
    size_t harmless = race_find_winner(race, false);
    size_t fastest = race_find_winner(race, true);
    size_t other = result->prefers_cold ? harmless : fastest;
    double lead = turns_gain(&race->turns, fastest, BASELINE_SIDE, FIGURE_COLD).ratio /
                  turns_gain(&race->turns, harmless, BASELINE_SIDE, FIGURE_COLD).ratio;
    if (other == finals->winner || (!result->prefers_cold && lead < LEAST_TRADE_GAIN))
        return 0;
    return describe_side(finals, other, &result->alternative, error);
}

static void warn_of_doubt(Runner *runner, const PostgresResult *result) {
    FOR_EACH(found, result->scans) {
        Scan scan = enum_from_name(scan_names, found->name);
        if (!(result->prefers_cold && scan_is_cached(scan)) &&
            found->gain.low < DOUBTFUL_SHARE * least_share(scan))
            runner_warn(runner, "noisy",
                        "the trials varied too much to rule out that the %s scan loses up to "
                        "%.0f%% of its speed; a longer --time makes it surer",
                        SCAN_WORDS(found->name), 100 * (1 - found->gain.low));
    }
}

/* The search may have ended before it came to every family of settings. */
static int try_guesses(Screening *screening, Error *error) {
    const Runner *runner = screening->database->runner;
    for (;;) {
        Setting guess = screening_untried_guess(screening);
        HopefulList hopefuls = screening_list_hopefuls(screening);
        free(hopefuls.items);
        double kept_trials = hopefuls.n > 0 ? VERDICT_LEAST_TRIALS : VERDICT_LEAST_TRIALS / 2.0;
        if (!guess.knobs ||
            (double)runner_time_left(runner) < (kept_trials + 1) * screening->whole_trial_usec)
            return 0;
        int r = screening_measure(screening, PHASE_SCREEN, guess, error);
        if (r < 0)
            return r;
    }
}

/* That the present settings are best is an answer too, and needs its evidence. */
static int check_told(const Screening *screening, const Race *race, bool only_cold, Error *error) {
    Runner *runner = screening->database->runner;
    Setting untried = screening_untried_guess(screening);
    const char *time = DURATION_TEXT(runner->plan->summary.time_usec);
    if (race_find_winner(race, only_cold) != BASELINE_SIDE) {
        if (untried.knobs)
            runner_warn(runner, "unsettled",
                        "%s left no time for some settings, such as %s; a longer --time may find "
                        "a larger gain",
                        time, SETTING_TEXT(untried));
        return 0;
    }
    Setting undecided = race_find_undecided(race);
    if (undecided.knobs)
        return fail(error, ENOTSUP,
                    TOO_SHORT "one (%s) seemed so, but in %s the trials varied too much to show "
                              "that it gains and does no harm; raise --time",
                    SETTING_TEXT(undecided), time);
    if (untried.knobs)
        return fail(error, ENOTSUP, TOO_SHORT "%s left no time for some, such as %s; raise --time",
                    time, SETTING_TEXT(untried));
    return 0;
}

int postgres_verdict(Screening *screening, Result *found, Error *error) {
    Runner *runner = screening->database->runner;
    PostgresResult *result = &found->details.postgres;
    result->prefers_cold = postgres_prefers_cold(&runner->job->inputs);
    CLEANUP(finals_freep) Finals *finals = must(calloc(1, sizeof *finals));
    finals->database = screening->database;
    bool tunes_vacuum =
        postgres_has_knob(finals->database->baseline, PG_MAINTENANCE_IO_CONCURRENCY);
    double kept_usec = tunes_vacuum ? VACUUM_KEPT_TRIALS * screening->whole_trial_usec : 0;

    int r = try_guesses(screening, error);
    if (r == 0)
        r = race_run(&finals->race, screening, found->setting, (uint64_t)kept_usec, error);
    if (r == 0)
        r = check_told(screening, &finals->race, result->prefers_cold, error);
    if (r < 0)
        return r;
    finals->winner = race_find_winner(&finals->race, result->prefers_cold);
    r = describe_winner(finals, found, error);
    if (r == 0)
        r = describe_trade_off(finals, result, error);
    if (r == 0 && tunes_vacuum)
        r = tune_vacuum(finals, found, error);
    if (r < 0)
        return r;
    warn_of_doubt(runner, result);
    screening_warn_of_given_up(screening, LEAST_GIVEN_UP_GAIN * found->gain_over_default.ratio);
    return 0;
}
