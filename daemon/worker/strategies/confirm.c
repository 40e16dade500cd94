#include "daemon/worker/strategies/confirm.h"

#include "base/units.h"
#include "stats/estimate.h"

/* The rates get time for this many units of the work, within these shares of the budgets. */
#define RATE_UNITS 1.3
#define RATE_SAMPLES 2.0
#define RATE_TIME_SHARE 0.2
#define RATE_WRITE_SHARE 0.25
#define RATE_REPEAT_SHARE 0.05 /* Of the budgets: they go on up to this, to be more precise. */

#define GAIN_TIME_SHARE 0.1
#define MOST_GAIN_TIME_SHARE 0.25 /* Where the usual share would not hold this many pairs: */
#define RESERVED_PAIRS 1.5
#define GAIN_WRITE_SHARE 0.15
#define PAIR_TRIAL_USEC (16.0 * MSEC)

/* The gain's shares are for this many rounds, of which a clear gain needs one. */
enum { GAIN_ROUNDS = 3, PAIRS_PER_ROUND = 5, MOST_PAIRS = 200, MOST_RATE_ROUNDS = 12 };

#define ROUNDS_FOR_PRECISION 2 /* More than this are spent only on a proof. */

/* The half-widths of intervals that need no more trials. */
#define PRECISE_RATE 0.04
#define PRECISE_GAIN 0.1

#define UNSEEN_MARGIN 0.024     /* Slow drift and rare stalls, which a few seconds cannot show. */
#define SHORT_TRIAL_MARGIN 0.02 /* How far short trials may misjudge whole transfers. */
#define LEAST_PERSISTENCE 0.4   /* A short history can hide that much. */
#define UNKNOWN_MARGIN 1.0      /* For one trial with no history: a factor of e. */
#define WIDEST_MARGIN 3.0

/* See scatter_of_enough_spans(). */
#define LEAST_RATE_DEGREES 4.0
#define SHORTEST_SPAN_USEC (50.0 * MSEC)

/* A few pairs can agree by chance, and one has no scatter at all. So the scatter that the search
 * saw makes their degrees of freedom up to this many. */
#define LEAST_PAIR_DEGREES 3.0

/* A transfer may be past a cliff if it is this far below the best that the sweep saw, and by more
 * than so many standard deviations of the reads. */
#define SUSPECT_RATIO 0.8
#define SUSPECT_SDS 5
enum { SUSPECTS_TO_BE_SURE = 2 }; /* One may have met a stall, so it is repeated if it can be. */

static double budget_usec(const Sweep *sweep) {
    return (double)sweep->runner->plan->summary.time_usec;
}

static double rate_usec(const Sweep *sweep) {
    double usec = RATE_UNITS * sweep_work_usec(sweep);
    /* A workload may time only a sample of a unit, however much it is asked for. */
    if (sweep->whole_usec > 0)
        usec = fmin(usec, RATE_SAMPLES * sweep->whole_usec);
    return fmin(usec, RATE_TIME_SHARE * budget_usec(sweep));
}

static double rate_write_bytes(const Sweep *sweep) {
    return fmin(sweep_work_write_bytes(sweep),
                RATE_WRITE_SHARE * (double)sweep->runner->max_write_bytes);
}

uint64_t confirm_usec(const Sweep *sweep) {
    if (sweep->workload->confirms)
        return 0;
    double gain_usec =
        clamp(RESERVED_PAIRS * sweep->pair_usec, GAIN_TIME_SHARE * budget_usec(sweep),
              MOST_GAIN_TIME_SHARE * budget_usec(sweep));
    return (uint64_t)(rate_usec(sweep) + gain_usec);
}

uint64_t confirm_expected_usec(const Sweep *sweep) {
    if (sweep->workload->confirms)
        return 0;
    double rates_usec = fmax(rate_usec(sweep) / RATE_UNITS, RATE_REPEAT_SHARE * budget_usec(sweep));
    return (uint64_t)(rates_usec + GAIN_TIME_SHARE / GAIN_ROUNDS * budget_usec(sweep));
}

uint64_t confirm_write_bytes(const Sweep *sweep) {
    if (sweep->workload->confirms)
        return 0;
    return (uint64_t)(rate_write_bytes(sweep) +
                      GAIN_WRITE_SHARE * (double)sweep->runner->max_write_bytes);
}

/* What the sweep saw of spans this long. Whatever upsets reads upsets writes too, but writes have
 * troubles of their own, such as a cache that fills. So a read takes no account of them. */
static Scatter scatter_for(const Sweep *sweep, size_t stream, double span_usec) {
    Scatter scatter = {0};
    FOR_EACH_STREAM(s, sweep)
        if (s == stream || !sweep_writes(sweep, s))
            history_add_scatter(&sweep->histories[s], span_usec, &scatter);
    return scatter;
}

/* A search that settled early holds few spans as long as a whole transfer, and so few make a wide
 * interval even on a steady drive. Shorter spans scatter at least as much, and there are more. */
static Scatter scatter_of_enough_spans(const Sweep *sweep, size_t stream, double span_usec) {
    Scatter scatter = scatter_for(sweep, stream, span_usec);
    while (scatter.degrees < LEAST_RATE_DEGREES && span_usec > SHORTEST_SPAN_USEC) {
        span_usec /= 2;
        scatter = scatter_for(sweep, stream, span_usec);
    }
    return scatter;
}

/* The logs of the pick's speed over the defaults', in one stream. */
typedef struct Pairs {
    double log_gains[MOST_PAIRS];
    size_t n;
    double usec; /* What the last pair took. */
} Pairs;

/* Returns 1 if both trials gave a rate. */
static int run_pair(Sweep *sweep, TrialRequest requests[2], Pairs *pairs) {
    uint64_t start_usec = runner_now(sweep->runner);
    size_t first = random_below(&sweep->runner->random, 2);
    double speeds[2];
    for (size_t turn = 0; turn < 2; turn++) {
        size_t side = turn ^ first;
        Sample sample;
        int r = sweep_trial(sweep, requests[side], &sample);
        if (r <= 0)
            return r;
        speeds[side] = sample.speed;
    }
    pairs->log_gains[pairs->n++] = log(speeds[0] / speeds[1]);
    pairs->usec = (double)(runner_now(sweep->runner) - start_usec);
    return 1;
}

/* One stream's part in a round. Returns how many pairs ran. */
static int run_pairs(Sweep *sweep, Setting pick, size_t stream, Pairs *pairs) {
    double parts = (double)(GAIN_ROUNDS * sweep->workload->n_streams);
    double allowed_bytes = GAIN_TIME_SHARE * budget_usec(sweep) / parts * sweep->speeds[stream];
    if (sweep_writes(sweep, stream)) {
        double share =
            (double)sweep->workload->streams[stream].bytes / sweep_work_write_bytes(sweep);
        allowed_bytes = fmin(allowed_bytes, share * GAIN_WRITE_SHARE / GAIN_ROUNDS *
                                                (double)sweep->runner->max_write_bytes);
    }
    double wanted_bytes =
        fmin(PAIR_TRIAL_USEC * sweep->speeds[stream], allowed_bytes / (2 * PAIRS_PER_ROUND));
    Setting sides[2] = {pick, knobs_defaults(pick.knobs)};
    TrialRequest requests[2];
    for (size_t side = 0; side < 2; side++)
        requests[side] =
            (TrialRequest){.phase = PHASE_GAIN,
                           .stream = stream,
                           .setting = sides[side],
                           .bytes = sweep_trial_bytes(sweep, stream, sides[side], wanted_bytes),
                           .deadline_usec = runner_now(sweep->runner) +
                                            (uint64_t)(GAIN_TIME_SHARE * budget_usec(sweep) / 2)};
    double pair_bytes = (double)(requests[0].bytes + requests[1].bytes);
    if (pairs->n == 0)
        pairs->usec = pair_bytes / sweep->speeds[stream];

    int ran = 0;
    while (ran < PAIRS_PER_ROUND && pairs->n < MOST_PAIRS &&
           (ran == 0 || (ran + 1) * pair_bytes <= allowed_bytes)) {
        /* The rates can do with less, but a gain needs a first pair in every stream. */
        double kept = pairs->n > 0 ? 1 : 0.5;
        if (pairs->usec + kept * rate_usec(sweep) > (double)sweep_time_left(sweep) ||
            (sweep_writes(sweep, stream) &&
             pair_bytes + kept * rate_write_bytes(sweep) > (double)sweep_writes_left(sweep)))
            break;
        int r = run_pair(sweep, requests, pairs);
        if (r < 0)
            return r;
        if (r == 0)
            break;
        ran++;
        if (runner_now(sweep->runner) >= requests[0].deadline_usec)
            break;
    }
    return ran;
}

static Estimate gain_of_stream(const Sweep *sweep, size_t stream, Pairs *pairs,
                               double *ret_degrees) {
    Scatter seen = scatter_for(sweep, stream, 0);
    double seen_degrees = fmin(seen.degrees, LEAST_PAIR_DEGREES);
    double seen_variance = seen.degrees > 0 ? seen.steps / seen.degrees / (double)pairs->n : 0;

    double degrees = 0;
    Estimate gain = {.mean = pairs->log_gains[0]};
    if (pairs->n > 1)
        gain = trimmed_mean(pairs->log_gains, pairs->n, &degrees);
    seen_degrees = fmax(seen_degrees - degrees, 0);
    *ret_degrees = fmax(degrees + seen_degrees, 1);
    if (degrees + seen_degrees < 1)
        return (Estimate){.mean = gain.mean, .sd = UNKNOWN_MARGIN / student_95(1)};
    double variance =
        (degrees * square(gain.sd) + seen_degrees * seen_variance) / (degrees + seen_degrees);
    return (Estimate){.mean = gain.mean, .sd = sqrt(variance)};
}

/* The time of the whole work with the defaults, over that with the pick. */
static Ratio combine_gains(const Sweep *sweep, Pairs *pairs) {
    double defaults_usec = 0;
    double squares = 0;
    double fourth_powers = 0;
    FOR_EACH_STREAM(s, sweep) {
        if (pairs[s].n == 0)
            return (Ratio){0};
        double degrees;
        Estimate gain = gain_of_stream(sweep, s, &pairs[s], &degrees);
        double usec = (double)sweep->workload->streams[s].bytes / sweep->speeds[s] * exp(gain.mean);
        defaults_usec += usec;
        squares += square(usec * gain.sd);
        fourth_powers += square(square(usec * gain.sd)) / degrees;
    }
    /* The degrees of freedom of the sum are Welch's and Satterthwaite's. */
    double margin = squares > 0 ? student_95(square(squares) / fourth_powers) * sqrt(squares) : 0;
    Estimate gain = {.mean = log(defaults_usec / sweep_work_usec(sweep)),
                     .sd = hypot(margin / defaults_usec, SHORT_TRIAL_MARGIN)};
    return estimate_ratio(gain, 1);
}

static bool gain_is_settled(Ratio gain, bool to_prove, unsigned rounds) {
    if (to_prove && gain.low <= 1)
        return gain.high < 1 + SHORT_TRIAL_MARGIN;
    return gain.high < (1 + PRECISE_GAIN) * gain.ratio || rounds >= ROUNDS_FOR_PRECISION;
}

int confirm_gain(Sweep *sweep, Setting pick, bool to_prove, Ratio *ret) {
    Pairs pairs[MAX_STREAMS] = {0};
    Ratio gain = {0};
    unsigned rounds = 0;
    bool exhausted = false; /* More pairs in the other streams would hardly narrow the gain. */
    do {
        FOR_EACH_STREAM(s, sweep) {
            int ran = run_pairs(sweep, pick, s, &pairs[s]);
            if (ran < 0)
                return ran;
            exhausted |= ran == 0;
        }
        rounds++;
        gain = combine_gains(sweep, pairs);
    } while (!exhausted && !gain_is_settled(gain, to_prove, rounds));
    *ret = gain;
    return 0;
}

/* The trials that give one stream's rate. */
typedef struct Tally {
    uint64_t trial_bytes;
    double bytes, usec;
    double log_speeds[MOST_RATE_ROUNDS];
    size_t n;
    unsigned suspects; /* How many of its latest trials were slower than noise explains. */
} Tally;

/* The half-width of the interval of a rate's log. A few transfers can agree by chance, so their
 * scatter is pooled with what the whole sweep saw of spans as long. */
static double rate_margin(const Sweep *sweep, size_t stream, const Tally *tally) {
    double n = (double)tally->n;
    Scatter seen = scatter_of_enough_spans(sweep, stream, tally->usec / n);
    double degrees = n - 1 + seen.degrees;
    if (degrees < 1)
        return UNKNOWN_MARGIN;
    double squares = seen.squares;
    if (tally->n > 1)
        squares += square(plain_mean(tally->log_speeds, tally->n).sd) * n * (n - 1);
    /* What persists from one trial to the next does not average out. */
    double persistence = fmax(scatter_persistence(seen), LEAST_PERSISTENCE);
    double variance = squares / degrees * (persistence + (1 - persistence) / n);
    return hypot(student_95(degrees) * sqrt(variance), UNSEEN_MARGIN);
}

/* A speed as a share of the best that the sweep saw of the pick, or of the defaults. */
static double share_of_peak(const Sweep *sweep, size_t stream, double speed) {
    double peak = sweep->speeds[stream] * history_best_ratio(&sweep->histories[stream]);
    return speed / fmax(peak, sweep->defaults_peaks[stream]);
}

static bool is_suspect(const Sweep *sweep, size_t stream, double speed) {
    Scatter seen = scatter_for(sweep, sweep_main_stream(sweep, DIRECTION_READ), 0);
    double ratio = share_of_peak(sweep, stream, speed);
    return ratio < SUSPECT_RATIO &&
           square(log(ratio)) * seen.degrees > square(SUSPECT_SDS) * seen.squares;
}

static int measure_rate(Sweep *sweep, Setting pick, size_t stream, uint64_t deadline_usec,
                        Tally *tally) {
    TrialRequest request = {.phase = PHASE_RATE,
                            .stream = stream,
                            .setting = pick,
                            .bytes = tally->trial_bytes,
                            .deadline_usec = deadline_usec};
    Sample sample;
    int r = sweep_required_trial(sweep, request, &sample);
    if (r <= 0)
        return r;
    double usec = (double)sample.bytes / sample.speed;
    tally->bytes += (double)sample.bytes;
    tally->usec += usec;
    tally->log_speeds[tally->n++] = log(sample.speed);

    /* With no search before it, the stream's speed was only a guess. */
    if (sweep->histories[stream].n == 0)
        sweep->speeds[stream] = sample.speed;
    tally->suspects = is_suspect(sweep, stream, sample.speed) ? tally->suspects + 1 : 0;
    Stretch *stretch = LIST_APPEND(sweep->histories[stream]);
    if (!stretch)
        return fail_memory(sweep->error);
    *stretch = (Stretch){.start_usec = sample.start_usec,
                         .usec = usec,
                         .expected_usec = (double)sample.bytes / sweep->speeds[stream]};
    return 1;
}

/* Whole units of the work, or the share of one that lets this many fit the budgets. */
static void size_rate_trials(const Sweep *sweep, Setting pick, double units, Tally *tallies) {
    double usec =
        fmin((double)sweep_time_left(sweep) / units, RATE_TIME_SHARE * budget_usec(sweep));
    double share = fmin(usec / sweep_work_usec(sweep), 1);
    if (sweep_work_write_bytes(sweep) > 0) {
        double bytes =
            fmin((double)sweep_writes_left(sweep) / floor(units), rate_write_bytes(sweep));
        share = fmin(share, bytes / sweep_work_write_bytes(sweep));
    }
    FOR_EACH_STREAM(s, sweep)
        tallies[s].trial_bytes =
            sweep_trial_bytes(sweep, s, pick, share * (double)sweep->workload->streams[s].bytes);
}

/* The time that a stream's next trial may take: its share of what is left to those from it on. So
 * even a stall leaves time for the others. */
static uint64_t first_trial_usec(const Sweep *sweep, size_t stream, const Tally *tallies) {
    double usec = 0;
    for (size_t s = stream; s < sweep->workload->n_streams; s++)
        usec += (double)tallies[s].trial_bytes / sweep->speeds[s];
    double share = (double)tallies[stream].trial_bytes / sweep->speeds[stream] / usec;
    return (uint64_t)(share * (double)sweep_time_left(sweep));
}

static bool wants_repeat(const Sweep *sweep, size_t stream, const Tally *tally, bool thorough) {
    double bytes = (double)tally->trial_bytes;
    bool writes = sweep_writes(sweep, stream);
    if (tally->n == 0 || tally->n == MOST_RATE_ROUNDS ||
        bytes * tally->usec / tally->bytes > (double)sweep_time_left(sweep) ||
        (writes && bytes > (double)sweep_writes_left(sweep)))
        return false;
    if (tally->suspects > 0 && tally->suspects < SUSPECTS_TO_BE_SURE)
        return true;
    if (rate_margin(sweep, stream, tally) <= PRECISE_RATE)
        return false;
    if (thorough)
        return true;
    double n = (double)tally->n;
    return tally->usec * (n + 1) / n <= RATE_REPEAT_SHARE * budget_usec(sweep) &&
           (!writes ||
            tally->bytes + bytes <= RATE_REPEAT_SHARE * (double)sweep->runner->max_write_bytes);
}

static int run_rate_trials(Sweep *sweep, Setting pick, bool thorough, Tally *tallies) {
    double slowdown = 1; /* What slowed the last stream may slow the next. */
    FOR_EACH_STREAM(s, sweep) {
        uint64_t usec = first_trial_usec(sweep, s, tallies);
        /* What is in flight at the deadline still has to complete, so a late trial is cut short. */
        uint64_t unit_bytes = MAX(sweep->runner->write_unit_bytes, MIB);
        double speed = sweep->speeds[s] / slowdown;
        if (sweep->latest_speeds[s] > 0)
            speed = fmin(speed, sweep->latest_speeds[s]);
        uint64_t timely_bytes = roundup((uint64_t)((double)usec * speed) + 1, unit_bytes);
        tallies[s].trial_bytes = MIN(tallies[s].trial_bytes, timely_bytes);
        int r = measure_rate(sweep, pick, s, runner_now(sweep->runner) + usec, &tallies[s]);
        if (r < 0)
            return r;
        if (r > 0)
            slowdown = fmax(sweep->speeds[s] * tallies[s].usec / tallies[s].bytes, 1);
    }
    int ran = 0;
    do {
        ran = 0;
        FOR_EACH_STREAM(s, sweep) {
            if (!wants_repeat(sweep, s, &tallies[s], thorough))
                continue;
            int r = measure_rate(sweep, pick, s, sweep_end_usec(sweep), &tallies[s]);
            if (r < 0)
                return r;
            ran += r;
        }
    } while (ran > 0);
    return 0;
}

static int warn_of_cliff(const Sweep *sweep, size_t stream, const Tally *tally) {
    Runner *runner = sweep->runner;
    Cliff cliff = history_find_recurring_cliff(&sweep->histories[stream]);
    /* A small cache drains between short trials, and only the long ones show it. */
    if (!cliff.at_usec && tally->suspects > 0) {
        const History *history = &sweep->histories[stream];
        const Stretch *first = &history->items[history->n - tally->suspects];
        cliff =
            (Cliff){.at_usec = first->start_usec,
                    .ratio = share_of_peak(sweep, stream, exp(tally->log_speeds[tally->n - 1]))};
    }
    if (!cliff.at_usec)
        return 0;
    return runner_warn(
        runner, sweep->error, "unsettled",
        "%ss slowed by %.0f%% after %s and stayed slow, as when a cache fills or burst credits run "
        "out; %s",
        direction_names[sweep->workload->streams[stream].direction], 100 * (1 - cliff.ratio),
        DURATION_TEXT(cliff.at_usec - runner->setup.start_usec),
        runner->job->workload.mode == MODE_SUSTAINED ? "raise --time" : "try --sustained");
}

int confirm_rates(Sweep *sweep, Setting pick, bool thorough, Rate ret[MAX_STREAMS]) {
    Tally tallies[MAX_STREAMS] = {0};
    /* With no search behind it, a rate needs a second trial to have an interval at all. */
    size_rate_trials(sweep, pick, thorough ? 2 : 1, tallies);
    int r = run_rate_trials(sweep, pick, thorough, tallies);
    if (r < 0)
        return r;

    FOR_EACH_STREAM(s, sweep) {
        if (tallies[s].n == 0)
            return fail(sweep->error, ENOTSUP,
                        "the budgets ran out before a %s was measured; raise --time or --max-write",
                        direction_names[sweep->workload->streams[s].direction]);
        double rate = fmax(tallies[s].bytes / tallies[s].usec * SEC, 1);
        double factor = exp(fmin(rate_margin(sweep, s, &tallies[s]), WIDEST_MARGIN));
        ret[s] = (Rate){.bytes_per_second = (uint64_t)rate,
                        .low = (uint64_t)(rate / factor),
                        .high = (uint64_t)(rate * factor)};
    }
    /* A warning names one stream, and a cliff in writes is the likelier and the weightier. */
    for (size_t s = sweep->workload->n_streams; r == 0 && s > 0; s--)
        r = warn_of_cliff(sweep, s - 1, &tallies[s - 1]);
    return r;
}
