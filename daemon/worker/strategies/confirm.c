/* The best of many noisy trials is partly luck, so the figures come from new ones. */
#include "daemon/worker/strategies/phases.h"
#include "daemon/worker/strategies/search.h"
#include "stats/estimate.h"

#define MOST_TIME_SHARE 0.28
#define GAIN_TIME_SHARE 0.08
#define GAIN_WRITE_SHARE 0.12
#define PRECISE_ENOUGH 0.04 /* The half-width of an interval. */
#define UNSEEN_SD 0.012     /* Slow drift and rare stalls, which a few seconds cannot show. */
#define SHORT_TRIAL_SD 0.01 /* How far short trials may misjudge whole transfers. */

enum { MAX_ROUNDS = 12, PAIRS_PER_ROUND = 5 };

typedef struct Tally {
    double bytes, usec, log_speeds[MAX_ROUNDS];
    size_t n;
    double log_gains[MAX_ROUNDS * PAIRS_PER_ROUND];
    size_t n_pairs;
} Tally;

static double whole_bytes(const Session *session) {
    return (double)(session->file_bytes * session->spec->clients);
}

static bool needs_gain(const Session *session) {
    return session->spec->defaults_run && session->spec->approach != APPROACH_VERIFY &&
           !aio_equal(session->best, DEEPSPEED_DEFAULTS);
}

uint64_t confirm_usec(const Session *session) {
    double time = (double)session->spec->time_usec;
    return (uint64_t)fmin(2.6 * session_round_trip_usec(session) + GAIN_TIME_SHARE * time,
                          MOST_TIME_SHARE * time);
}

uint64_t confirm_write_bytes(const Session *session) {
    double budget = (double)session->max_write_bytes;
    return (uint64_t)(fmin(2 * whole_bytes(session), 0.4 * budget) + GAIN_WRITE_SHARE * budget);
}

/* The lower of what the search expected and what the transfers so far have shown. */
static double present_speed(const Session *session, Direction direction, const Tally *tally) {
    return tally->n > 0 ? fmin(session->speed[direction], tally->bytes / tally->usec)
                        : session->speed[direction];
}

static int measure_rate(Session *session, Direction direction, uint64_t bytes,
                        uint64_t deadline_usec, Tally *tally) {
    Trial trial;
    int r = session_must_run(session, PHASE_RATE, direction, session->best, bytes, deadline_usec,
                             &trial);
    if (r <= 0)
        return r;
    double moved = (double)trial.bytes, usec = (double)trial.duration_usec;
    tally->bytes += moved;
    tally->usec += usec;
    tally->log_speeds[tally->n++] = log(moved / usec);

    /* With no search before it, only the fill's speed was known. */
    if (session->spec->approach == APPROACH_VERIFY && tally->n == 1) {
        session->speed[direction] = moved / usec;
        return 0;
    }
    Pace *pace = LIST_APPEND(session->paces);
    if (!pace)
        return fail_memory(session->error);
    *pace = (Pace){direction, trial.start_usec, usec, moved / session->speed[direction]};
    return 0;
}

/* Short trials of the pick and the defaults, back to back, so that both meet the same noise. */
static int measure_gain(Session *session, Direction direction, double allowed_bytes, Tally *tally) {
    Aio pair[] = {session->best, DEEPSPEED_DEFAULTS};
    double wanted =
        fmin(20.0 * MSEC * session->speed[direction], allowed_bytes / (2 * PAIRS_PER_ROUND));
    uint64_t bytes[] = {session_short_bytes(session, pair[0], wanted),
                        session_short_bytes(session, pair[1], wanted)};
    double pair_bytes = (double)((bytes[0] + bytes[1]) * session->spec->clients);

    for (size_t i = 0;
         i < PAIRS_PER_ROUND && (i == 0 || (double)(i + 1) * pair_bytes <= allowed_bytes); i++) {
        if ((double)session_now(session) + pair_bytes / present_speed(session, direction, tally) >=
            (double)session->end_usec)
            break;
        double log_speeds[2];
        for (size_t turn = 0, first = random_below(&session->random, 2); turn < 2; turn++) {
            size_t which = turn ^ first;
            Trial trial;
            int r = session_run(session, PHASE_GAIN, direction, pair[which], bytes[which],
                                session->end_usec, &trial);
            if (r <= 0)
                return r;
            log_speeds[which] = log(session_foretold_speed(session, &trial));
        }
        if (session_now(session) < session->end_usec)
            tally->log_gains[tally->n_pairs++] = log_speeds[0] - log_speeds[1];
    }
    return 0;
}

/* The half-width of the interval of a rate's log. A few transfers can agree by chance, so their
 * scatter is pooled with what the whole sweep saw of spans as long. */
static double rate_margin(const Session *session, const Tally *tally) {
    double n = (double)tally->n, mean = 0, squares = 0;
    for (size_t i = 0; i < tally->n; i++)
        mean += tally->log_speeds[i] / n;
    for (size_t i = 0; i < tally->n; i++)
        squares += square(tally->log_speeds[i] - mean);

    Scatter seen = pace_scatter(&session->paces, tally->usec / n);
    double degrees = n - 1 + seen.degrees;
    if (degrees < 1)
        return 1;
    double variance = (squares + seen.degrees * seen.variance) / degrees;
    double persistent = fmax(seen.persistence, 0.1);
    double error = variance * (persistent + (1 - persistent) / n);
    return hypot(student_95(degrees) * sqrt(error), 2 * UNSEEN_SD);
}

static Ratio combine_gains(const Session *session, Tally *tallies) {
    double pick_time = 0, default_time = 0, margins = 0;
    FOR_EACH_DIRECTION(d) {
        Tally *tally = &tallies[d];
        if (!session->spec->measures[d])
            continue;
        if (tally->n_pairs == 0)
            return (Ratio){0};
        double degrees = 1, time = tally->usec / tally->bytes;
        /* One pair has no scatter of its own. */
        Estimate gain = {tally->log_gains[0],
                         sqrt(2 * pace_scatter(&session->paces, 0).variance + square(0.02))};
        if (tally->n_pairs > 1)
            gain = trimmed_mean(tally->log_gains, tally->n_pairs, &degrees);
        double margin = (tally->n_pairs > 1 ? student_95(degrees) : 2.5) * gain.sd;
        pick_time += time;
        default_time += time * exp(gain.mean);
        margins += square(time * exp(gain.mean) * margin);
    }
    return estimate_ratio((Estimate){log(default_time / pick_time),
                                     hypot(sqrt(margins) / default_time, 2 * SHORT_TRIAL_SD)},
                          1);
}

static bool precise_enough(const Session *session, Tally *tallies) {
    FOR_EACH_DIRECTION(d)
        if (session->spec->measures[d] &&
            (tallies[d].n == 0 || rate_margin(session, &tallies[d]) > PRECISE_ENOUGH))
            return false;
    Ratio gain = needs_gain(session) ? combine_gains(session, tallies) : (Ratio){0};
    return gain.high <= gain.ratio * (1 + 1.5 * PRECISE_ENOUGH);
}

/* One transfer in each direction, and then the pairs. The first two rounds share what is left. */
static int run_round(Session *session, size_t round, Tally *tallies) {
    const bool *measures = session->spec->measures;
    uint64_t bytes = session->outcome.cost.transfer_bytes;
    double rounds = round == 0 ? 2 : 1, transfer = (double)(bytes * session->spec->clients);
    double usec = (double)less_by(session->end_usec, session_now(session)) / rounds;
    double allowed[DIRECTION_END] = {[DIRECTION_READ] = INFINITY,
                                     [DIRECTION_WRITE] =
                                         (double)session_writes_left(session) / rounds};
    double window =
        fmin((double)(aio_window_bytes(session->best) * session->spec->clients), transfer);
    int r = 0;

    FOR_EACH_DIRECTION(d) {
        /* What is in flight at the deadline still has to complete. */
        uint64_t deadline =
            less_by(session->end_usec, (uint64_t)(window / present_speed(session, d, &tallies[d])));
        /* Even a stall must leave time for the other direction's first transfer. */
        if (round == 0)
            deadline = MIN(deadline, session_now(session) + (uint64_t)usec);
        if (r == 0 && measures[d] && (round < 2 || allowed[d] >= transfer) &&
            (round == 0 || session_now(session) < deadline))
            r = measure_rate(session, d, bytes, deadline, &tallies[d]);
    }

    double gain_usec = fmin(0.25 * usec, GAIN_TIME_SHARE / 2 * (double)session->spec->time_usec) /
                       (measures[DIRECTION_READ] + measures[DIRECTION_WRITE]);
    FOR_EACH_DIRECTION(d)
        if (r == 0 && measures[d] && needs_gain(session) && (round < 2 || allowed[d] >= transfer))
            r = measure_gain(session, d, fmin(gain_usec * session->speed[d], allowed[d] - transfer),
                             &tallies[d]);
    return r;
}

/* Whole transfers, unless two in each direction would not fit the budgets. */
static uint64_t transfer_bytes(const Session *session) {
    double usec = (double)less_by(session->end_usec, session_now(session));
    double share = usec / (2 * session_round_trip_usec(session)) * (needs_gain(session) ? 0.85 : 1);
    if (session->spec->measures[DIRECTION_WRITE])
        share = fmin(share, (double)session_writes_left(session) / (2 * whole_bytes(session)));
    return share >= 1 ? session->file_bytes
                      : MAX(round_down((uint64_t)(share * (double)session->file_bytes), MIB), MIB);
}

/* Noise unlike any that the model knows can mislead the search, and then the pairs show it. A new
 * pick yields if it is a standard deviation behind; a standing one, only as it would to any rival.
 */
static bool loses_to_defaults(const Session *session, Tally *tallies) {
    if (!needs_gain(session) || space_find(&session->space, DEEPSPEED_DEFAULTS) == NOWHERE)
        return false;
    Ratio gain = combine_gains(session, tallies);
    return gain.ratio > 0 &&
           (aio_equal(session->best, session->spec->standing) ? gain.high < exp(-TIE_MARGIN)
                                                              : gain.ratio * gain.high < 1);
}

static bool can_measure_again(const Session *session) {
    return session_now(session) < session->end_usec &&
           (!session->spec->measures[DIRECTION_WRITE] || session_largest_write(session) > 0);
}

int confirm_run(Session *session) {
    Outcome *outcome = &session->outcome;
    Tally tallies[DIRECTION_END] = {0};
    outcome->cost.transfer_bytes = transfer_bytes(session);

    for (size_t round = 0; round < MAX_ROUNDS; round++) {
        bool time_left = (double)session_now(session) + session_round_trip_usec(session) <
                         (double)session->end_usec;
        if ((round >= 2 && !time_left) || (round >= 1 && precise_enough(session, tallies)))
            break;
        int r = run_round(session, round, tallies);
        if (r == 0 && round == 0 && can_measure_again(session) &&
            loses_to_defaults(session, tallies)) {
            outcome->explanation.displaced = setting_from_aio(session->best);
            outcome->aio = session->best = DEEPSPEED_DEFAULTS;
            outcome->explanation.reason = REASON_DEFAULTS;
            memset(tallies, 0, sizeof tallies);
            r = run_round(session, 0, tallies);
        }
        if (r < 0)
            return r;
    }

    FOR_EACH_DIRECTION(d) {
        if (!session->spec->measures[d])
            continue;
        if (tallies[d].n == 0)
            return fail(session->error, ENOTSUP,
                        "the budgets ran out before a %s was measured; raise --time or --max-write",
                        direction_names[d]);
        double rate = fmax(tallies[d].bytes / tallies[d].usec * SEC, 1),
               factor = exp(fmin(rate_margin(session, &tallies[d]), 3));
        outcome->rates[d] =
            (Rate){(uint64_t)rate, (uint64_t)(rate / factor), (uint64_t)(rate * factor), 0};
    }
    if (needs_gain(session))
        outcome->gain = combine_gains(session, tallies);
    else if (aio_equal(session->best, DEEPSPEED_DEFAULTS))
        outcome->gain = (Ratio){1, 1, 1};
    return 0;
}
