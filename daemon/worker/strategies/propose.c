/* Which settings the next round should try: those whose trials could change the answer. */
#include "daemon/worker/strategies/search.h"

#define WORTH_A_TRIAL 0.004 /* The least expected gain that keeps the search going. */
#define LIKELY_TIE 0.2
#define CONCEIVABLE_TIE 0.025 /* The most preferred setting of all is not given up lightly. */
#define BEYOND_DOUBT 6        /* Standard deviations. */
#define EXPLORING_SHARE 0.85

typedef struct Round {
    size_t *items, n;
    double usec;
} Round;

static bool round_has(const Round *round, size_t candidate) {
    for (size_t i = 0; i < round->n; i++)
        if (round->items[i] == candidate)
            return true;
    return false;
}

static double both_ways_usec(const Search *search, size_t candidate) {
    double usec = 0;
    FOR_EACH_DIRECTION(d)
        if (search->session->spec->measures[d])
            usec += search_trial_usec(search, candidate, d);
    return usec;
}

/* The share of the scarcer budget that a trial in each direction takes. Not every round writes. */
static double cost(const Search *search, size_t candidate) {
    const SweepSpec *spec = search->session->spec;
    double time =
        both_ways_usec(search, candidate) / (double)(search->end_usec - search->start_usec);
    double bytes = (double)(search_trial_bytes(search, candidate, DIRECTION_WRITE) * spec->clients);
    return fmax(time, spec->measures[DIRECTION_WRITE]
                          ? bytes / (double)(search->write_bytes + 1) * 0.5
                          : 0);
}

bool search_is_closing(const Search *search) {
    double time = (double)(session_now(search->session) - search->start_usec) /
                  (double)(search->end_usec - search->start_usec);
    return fmax(time, (double)search->n_observations / MODEL_MAX_TRIALS) >= EXPLORING_SHARE;
}

static bool may_add(const Search *search, const Round *round, size_t candidate) {
    /* On a slow device, small rounds leave room to learn from them. */
    bool full =
        round->n == ROUND_SIZE ||
        (round->n >= 2 && round->usec > (double)(search->end_usec - search->start_usec) / 10);
    return candidate != NOWHERE && !full && candidate != search->leader &&
           !search->failed[candidate] && !round_has(round, candidate) &&
           (search->tried[candidate] ||
            (search->n_tried + round->n < MODEL_MAX_TRIED && !search_is_closing(search)));
}

static void add(const Search *search, Round *round, size_t candidate) {
    if (may_add(search, round, candidate)) {
        round->items[round->n++] = candidate;
        round->usec += both_ways_usec(search, candidate);
    }
}

/* How much the candidate can be expected to beat the leader by, counting only real wins. */
static double expected_gain(Estimate gap) {
    double z = (gap.mean - TIE_MARGIN / 2) / gap.sd;
    return gap.sd * (z * normal_below(z) + normal_density(z));
}

/* Adds the best promise for its cost, unlike those that the round has. */
static void add_challenger(const Search *search, Round *round, bool only_tried, double least_gain) {
    size_t best = NOWHERE;
    double most = 0;
    for (size_t i = 0; i < search->session->space.n; i++) {
        if (i == search->leader || (only_tried && !search->tried[i]))
            continue;
        double gain = expected_gain(search->to_leader[i]);
        if (gain < least_gain)
            continue;
        double value = gain / cost(search, i);
        for (size_t j = 0; j < round->n && value > most && !only_tried; j++)
            value *= 1 - square(model_likeness(search->model, i, round->items[j]));
        if (value > most && may_add(search, round, i)) {
            most = value;
            best = i;
        }
    }
    add(search, round, best);
}

/* Adds the most preferred settings that may well tie, but have not been shown to. */
static void add_possible_ties(const Search *search, Round *round, size_t how_many) {
    size_t until = round->n + how_many;
    for (size_t i = 0; i < search->pick && round->n < until; i++) {
        Estimate gap = search->to_leader[i];
        if (i != search->leader &&
            normal_below((gap.mean + TIE_MARGIN) / gap.sd) >
                (i == 0 ? CONCEIVABLE_TIE : LIKELY_TIE) &&
            cost(search, i) < 0.1)
            add(search, round, i);
    }
}

/* Adds untried settings one step from the pick: they show which knobs matter. */
static void add_neighbours(const Search *search, Round *round) {
    for (AioKnob knob = 0; knob < STEP_END; knob++) {
        for (int up = 0; up < 2; up++) {
            size_t next = space_step(&search->session->space, search->pick, knob, up);
            if (next != NOWHERE && search_trials(search, next) < 3 && cost(search, next) < 0.03)
                add(search, round, next);
        }
    }
}

static bool may_still_tie(Estimate gap) {
    return gap.mean + BEYOND_DOUBT * gap.sd > -TIE_MARGIN;
}

size_t search_propose(const Search *search, size_t ret[ROUND_SIZE]) {
    Round round = {.items = ret};
    /* The longer nothing better has turned up, the more it takes to go on looking. */
    double least_gain = WORTH_A_TRIAL * (1 + square((double)search->n_tried / 30));

    add_challenger(search, &round, true, WORTH_A_TRIAL / 4);
    add_challenger(search, &round, false, least_gain);
    if (search->reason == REASON_STANDING) {
        if (expected_gain((Estimate){-search->to_leader[search->pick].mean - TIE_MARGIN / 2,
                                     search->to_leader[search->pick].sd}) > WORTH_A_TRIAL / 4)
            add(search, &round, search->pick);
    } else if (search->rounds >= 2) {
        /* A few unlucky trials must not be the last word on the standing setting. */
        if (search->standing != NOWHERE && may_still_tie(search->to_leader[search->standing]))
            add(search, &round, search->standing);
        add_possible_ties(search, &round, 2);
    }
    add_challenger(search, &round, false, least_gain);
    add_challenger(search, &round, true, WORTH_A_TRIAL / 4);
    for (size_t i = 0; i < ROUND_SIZE; i++)
        add_challenger(search, &round, false, least_gain);
    add_neighbours(search, &round);
    if (round.n == 0 && search_trials(search, search->pick) < 6)
        ret[round.n++] = search->pick;
    return round.n;
}
