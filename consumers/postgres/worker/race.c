#include "consumers/postgres/worker/race.h"

#include "base/numbers.h"
#include "stats/loss.h"

/* A smaller gain is not worth a change of the configuration. */
#define LEAST_GAIN 1.03

/* Within this, the setting with fewer changes wins. */
#define TIE_RATIO 1.02

/* The sides beside the baseline, and the rounds that there should be time for with that many. */
enum { MOST_RIVALS = 3, WANTED_ROUNDS = 6 };

/* Beside a hopeful that showed no harm, another joins only if it seemed to have this share of that
 * one's gain. Once the race has a leader, it must have seemed faster than that. */
#define JOINING_SHARE 0.93

/* A gain whose interval reaches no further than this is known well enough to print. */
#define KNOWN_GAIN_RATIO 1.07

/* Noise does not explain a cached scan that kept less than this of the baseline's speed. */
#define SECOND_CHANCE_SHARE 0.6

/* The gain that is too large to pass over in silence. */
#define NOTABLE_GAIN 1.1

#define FOR_EACH_RIVAL(side, turns) \
    for (size_t side = BASELINE_SIDE + 1; (side) < (turns)->rounds.n_sides; (side)++)

static Ratio cold_gain(const Turns *turns, size_t side) {
    return turns_gain(turns, side, BASELINE_SIDE, FIGURE_COLD);
}

static bool seems_harmless(const Turns *turns, size_t side, bool only_cold) {
    FOR_EACH_SCAN(scan)
        if (!(only_cold && scan_is_cached(scan)) && turns_seem_to_harm(turns, side, scan))
            return false;
    return true;
}

static Standing judge_side(const Turns *turns, size_t side) {
    Ratio gain = cold_gain(turns, side);
    size_t taken = turns_taken(turns, side, FIGURE_COLD);
    if (taken < FEWEST_ROUNDS)
        return STANDING_OPEN;
    if (gain.high < LEAST_GAIN || (taken >= WANTED_ROUNDS && gain.ratio < LEAST_GAIN))
        return STANDING_LOST;
    Standing standing = is_faster(gain, LEAST_GAIN, 1) ? STANDING_SETTLED : STANDING_OPEN;
    FOR_EACH_SCAN(scan)
        standing = MIN(standing, turns_judge_harm(turns, side, scan));
    return standing;
}

static size_t count_changes(const Turns *turns, size_t side) {
    const PgSettings *present = &turns->database->present;
    PgSettings changed = postgres_apply(present, turns->sides[side]);
    size_t changes = 0;
    FOR_EACH_NAME(name, present)
        changes += changed.values[name] != present->values[name];
    return changes;
}

size_t race_find_winner(const Race *race, bool only_cold) {
    const Turns *turns = &race->turns;
    double gains[MAX_SIDES] = {0};
    size_t fastest = BASELINE_SIDE;
    FOR_EACH_RIVAL(side, turns) {
        if (turns_taken(turns, side, FIGURE_COLD) > 1 &&
            is_faster(cold_gain(turns, side), LEAST_GAIN, 1) &&
            seems_harmless(turns, side, only_cold))
            gains[side] = cold_gain(turns, side).ratio;
        if (gains[side] > gains[fastest])
            fastest = side;
    }
    size_t winner = fastest;
    FOR_EACH_RIVAL(side, turns)
        if (TIE_RATIO * gains[side] > gains[fastest] &&
            count_changes(turns, side) < count_changes(turns, winner))
            winner = side;
    return winner;
}

/* A leader whose harm is still in doubt may yet fall, so it retires nobody. */
static void retire_losers(Race *race) {
    Turns *turns = &race->turns;
    size_t leader = race_find_winner(race, false);
    bool is_safe = leader != BASELINE_SIDE && judge_side(turns, leader) == STANDING_SETTLED;
    FOR_EACH_RIVAL(side, turns) {
        bool is_behind = is_safe && side != leader &&
                         turns_taken(turns, side, FIGURE_COLD) >= FEWEST_ROUNDS &&
                         cold_gain(turns, side).ratio < cold_gain(turns, leader).ratio / TIE_RATIO;
        if (is_behind || judge_side(turns, side) == STANDING_LOST)
            turns->retired[side] = true;
    }
}

static size_t count_running(const Turns *turns) {
    size_t n = 0;
    FOR_EACH_RIVAL(side, turns)
        n += !turns->retired[side];
    return n;
}

static void admit(Race *race, Hopeful *hopeful) {
    turns_add_side(&race->turns, hopeful->setting);
    HopefulList *list = &race->waiting;
    list->n--;
    memmove(hopeful, hopeful + 1, (size_t)(list->items + list->n - hopeful) * sizeof *hopeful);
}

/* The fastest that is worth a place. While there is no leader, it takes one that showed no harm at
 * all beside those that noise may excuse, since they often all fall together. */
static Hopeful *find_next(const Race *race, double least_gain, bool without_doubt) {
    FOR_EACH(hopeful, race->waiting)
        if (!hopeful->slows_cached && hopeful->gain > least_gain &&
            (!without_doubt || hopeful->cached_share >= least_share(SCAN_CACHED_BITMAP)))
            return hopeful;
    return NULL;
}

/* One or two trials ruled these out. Time that no other needs goes to the closest call. */
static Hopeful *find_second_chance(const Race *race, double least_gain) {
    Hopeful *best = NULL;
    FOR_EACH(hopeful, race->waiting)
        if (hopeful->gain > NOTABLE_GAIN * least_gain &&
            hopeful->cached_share > (best ? best->cached_share : SECOND_CHANCE_SHARE))
            best = hopeful;
    return best;
}

static void fill_places(Race *race, size_t places) {
    Turns *turns = &race->turns;
    double least_gain = cold_gain(turns, race_find_winner(race, false)).ratio;
    bool has_sure_one = least_gain > 1;
    while (count_running(turns) < places && turns->rounds.n_sides < MAX_SIDES) {
        bool is_last_place = count_running(turns) + 1 == places;
        Hopeful *next = is_last_place && !has_sure_one ? find_next(race, least_gain, true) : NULL;
        next = next ?: find_next(race, least_gain, false);
        if (!next && count_running(turns) == 0)
            next = find_second_chance(race, least_gain);
        if (!next)
            return;
        if (next->cached_share >= least_share(SCAN_CACHED_BITMAP)) {
            has_sure_one = true;
            least_gain = fmax(least_gain, JOINING_SHARE * next->gain);
        }
        admit(race, next);
    }
}

/* The fastest of all runs too, if it seems to buy a notable gain with cached speed. Its figures are
 * shown beside the winner's. */
static void admit_trade_off(Race *race, bool is_preferred) {
    Hopeful *fastest = race->waiting.items;
    const Hopeful *harmless = find_next(race, 0, false);
    double least_gain = is_preferred ? 0 : NOTABLE_GAIN * (harmless ? harmless->gain : 1);
    if (race->waiting.n > 0 && fastest->slows_cached && fastest->gain > least_gain)
        admit(race, fastest);
}

static bool is_open(const Turns *turns, size_t side, Scan scan) {
    if (side == BASELINE_SIDE)
        return turns_taken(turns, side, scan) < FEWEST_ROUNDS;
    if (turns_judge_harm(turns, side, scan) == STANDING_OPEN)
        return true;
    Ratio gain = cold_gain(turns, side);
    bool is_known = gain.high < KNOWN_GAIN_RATIO * gain.ratio ||
                    turns_taken(turns, side, FIGURE_COLD) >= WANTED_ROUNDS;
    return COLD_SCANS.has[scan] && !(is_known && is_faster(gain, LEAST_GAIN, 1));
}

/* A side runs only the scans that are still open for it, and the baseline runs all of those. The
 * cached scans vary most, and need neither the drive nor much time. Returns whether any is open. */
static bool choose_scans(Turns *turns) {
    ScanSet *all = &turns->scans[BASELINE_SIDE];
    bool any = false;
    for (size_t side = 0; side < turns->rounds.n_sides; side++) {
        bool *has = turns->scans[side].has;
        FOR_EACH_SCAN(scan)
            has[scan] = !turns->retired[side] && is_open(turns, side, scan);
        has[SCAN_SEQUENTIAL] = has[SCAN_BITMAP] = has[SCAN_SEQUENTIAL] || has[SCAN_BITMAP];
        FOR_EACH_SCAN(scan) {
            all->has[scan] |= has[scan];
            any |= has[scan];
        }
    }
    return any;
}

/* How many sides beside the baseline can have this many rounds. */
static size_t count_affordable(double trials, size_t rounds) {
    return (size_t)clamp(trials / (double)rounds - 1, 0, MOST_RIVALS);
}

/* The trade-off seldom outlasts the fewest rounds, so it takes no other's place. */
static void fill_first_places(Race *race, double trials) {
    bool prefers_cold = postgres_prefers_cold(&race->turns.database->runner->job->inputs);
    if (prefers_cold || count_affordable(trials, FEWEST_ROUNDS) > 1 || !find_next(race, 0, false))
        admit_trade_off(race, prefers_cold);
    size_t places = MAX(count_affordable(trials, WANTED_ROUNDS), 1U);
    fill_places(race, MIN(places + count_running(&race->turns),
                          MAX(count_affordable(trials, FEWEST_ROUNDS), 1U)));
}

/* The search has weighed cost against speed, so its pick goes ahead of those that were only a
 * little faster. Its equals are in the order of simplicity already. */
static void promote(HopefulList *list, Setting pick) {
    for (size_t i = list->n; i-- > 1;) {
        Hopeful ahead = list->items[i - 1];
        if (!setting_equal(list->items[i].setting, pick) ||
            list->items[i].gain < JOINING_SHARE * ahead.gain ||
            TIE_RATIO * list->items[i].gain > ahead.gain)
            continue;
        list->items[i - 1] = list->items[i];
        list->items[i] = ahead;
    }
}

int race_run(Race *race, const Screening *screening, Setting pick, uint64_t kept_usec,
             Error *error) {
    Turns *turns = &race->turns;
    const Runner *runner = screening->database->runner;
    turns_init(turns, screening->database, screening->database->baseline);
    race->waiting = screening_list_hopefuls(screening);
    promote(&race->waiting, pick);
    double trial_usec = screening->whole_trial_usec;
    fill_first_places(race, (double)less_by(runner_time_left(runner), kept_usec) / trial_usec);

    while (choose_scans(turns) && turns->rounds.n < MOST_SERVER_ROUNDS) {
        uint64_t before_usec = turns->rounds.usec;
        int r = turns_run_round(turns, error);
        if (r < 0)
            return r;
        retire_losers(race);
        uint64_t left_usec = less_by(runner_time_left(runner), kept_usec);
        if (turns->rounds.n >= FEWEST_ROUNDS - 1 && left_usec < turns->rounds.usec - before_usec)
            break;
        if (turns->rounds.n + FEWEST_ROUNDS <= MOST_SERVER_ROUNDS)
            fill_places(race, count_affordable((double)left_usec / trial_usec, FEWEST_ROUNDS));
    }
    return 0;
}

void race_done(Race *race) {
    free(race->waiting.items);
}

Setting race_find_undecided(const Race *race) {
    const Turns *turns = &race->turns;
    FOR_EACH_RIVAL(side, turns) {
        if (cold_gain(turns, side).ratio > NOTABLE_GAIN && judge_side(turns, side) != STANDING_LOST)
            return turns->sides[side];
    }
    const Hopeful *waiting = find_next(race, NOTABLE_GAIN, true);
    return waiting ? waiting->setting : (Setting){0};
}
