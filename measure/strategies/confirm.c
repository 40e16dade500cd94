#include "measure/strategies/confirm.h"

#include "base/units.h"
#include "stats/series.h"

/* The rates get time for this many units of the work, within these shares of the budgets. */
#define RATE_UNITS 1.3
#define RATE_TIME_SHARE 0.2
#define RATE_WRITE_SHARE 0.25
#define RATE_REPEAT_SHARE 0.05 /* Of the budgets: they go on up to this, to be more precise. */

enum { MOST_RATE_ROUNDS = 12 };

/* The half-width of an interval that needs no more trials. */
#define PRECISE_RATE 0.04

#define LEAST_PERSISTENCE 0.5 /* A short history can hide that much. */
#define FEWEST_RATE_DEGREES 3.0

/* See scatter_of_enough_spans(). */
#define LEAST_RATE_DEGREES 4.0
#define SHORTEST_SPAN_USEC (50.0 * MSEC)

/* A transfer may be past a cliff if it is this far below the best that the sweep saw, and by more
 * than so many standard deviations of the reads. */
#define SUSPECT_RATIO 0.8
#define SUSPECT_SDS 5
enum { SUSPECTS_TO_BE_SURE = 2 }; /* One may have met a stall, so it is repeated if it can be. */

ConfirmBudget confirm_budget(const Sweep *sweep) {
    if (sweep->workload->confirms || sweep->workload->run_usec)
        return (ConfirmBudget){0};
    double all_usec = sweep_budget_usec(sweep);
    double all_bytes = (double)sweep->runner->max_write_bytes;
    double rate_usec = fmin(RATE_UNITS * sweep_work_usec(sweep), RATE_TIME_SHARE * all_usec);
    double rate_bytes = fmin(sweep_work_write_bytes(sweep), RATE_WRITE_SHARE * all_bytes);
    double usual_rate_usec = fmax(rate_usec / RATE_UNITS, RATE_REPEAT_SHARE * all_usec);
    return (ConfirmBudget){
        .usec = (uint64_t)(rate_usec + GAIN_TIME_SHARE * all_usec),
        .write_bytes = (uint64_t)(rate_bytes + GAIN_WRITE_SHARE * all_bytes),
        .expected_usec = (uint64_t)(usual_rate_usec + GAIN_TIME_SHARE / GAIN_ROUNDS * all_usec),
        .rate_usec = rate_usec,
        .rate_write_bytes = rate_bytes,
    };
}

/* A search that settled early holds few spans as long as a whole transfer, and so few make a wide
 * interval even on a steady drive. Shorter spans scatter at least as much, and there are more. */
static Scatter scatter_of_enough_spans(const Sweep *sweep, size_t stream, double span_usec) {
    Scatter scatter = sweep_scatter(sweep, stream, span_usec);
    while (scatter.degrees < LEAST_RATE_DEGREES && span_usec > SHORTEST_SPAN_USEC) {
        span_usec /= 2;
        scatter = sweep_scatter(sweep, stream, span_usec);
    }
    return scatter;
}

/* The trials that give one stream's rate. */
typedef struct Tally {
    uint64_t trial_bytes;
    Series speeds;
    size_t n;
    unsigned suspects; /* How many of its latest trials were slower than noise explains. */
} Tally;

/* The half-width of the interval of a rate's log. A few transfers can agree by chance, so their
 * scatter is pooled with what the whole sweep saw of spans as long. */
static double rate_margin(const Sweep *sweep, size_t stream, const Tally *tally) {
    double n = (double)tally->n;
    Scatter seen = scatter_of_enough_spans(sweep, stream, tally->speeds.usec / n);
    double degrees = n - 1 + seen.degrees;
    /* Only another trial of its own stream can show whether a trial met a stall. */
    if (degrees < 1 || sweep->histories[stream].n == 1)
        return UNKNOWN_MARGIN;
    double squares = seen.squares;
    double logs[MOST_ROUNDS];
    if (series_logs(&tally->speeds, NULL, logs) > 1)
        squares += square(plain_mean(logs, tally->n).sd) * n * (n - 1);
    /* What persists from one trial to the next does not average out. */
    double persistence = fmax(scatter_persistence(seen), LEAST_PERSISTENCE);
    double variance = squares / degrees * (persistence + (1 - persistence) / n);
    /* Nor does it add to what is known of the scatter. */
    degrees = fmax(degrees * (1 - scatter_persistence(seen)), fmin(degrees, FEWEST_RATE_DEGREES));
    return hypot(student_95(degrees) * sqrt(variance), UNSEEN_MARGIN);
}

/* A speed as a share of the best that the sweep saw of the pick, or of the defaults. */
static double share_of_peak(const Sweep *sweep, size_t stream, double speed) {
    double peak = sweep->speeds[stream] * history_best_ratio(&sweep->histories[stream]);
    return speed / fmax(peak, sweep->defaults_peaks[stream]);
}

static bool is_suspect(const Sweep *sweep, size_t stream, double speed) {
    Scatter seen = sweep_scatter(sweep, sweep_main_stream(sweep, DIRECTION_READ), 0);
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
    int r = sweep_trial(sweep, request, &sample);
    if (r <= 0)
        return r;
    series_add_speed(&tally->speeds, tally->n++, sample.bytes, sample.speed);

    /* With no search before it, the stream's speed was only a guess. */
    if (sweep->histories[stream].n == 0)
        sweep->speeds[stream] = sample.speed;
    tally->suspects = is_suspect(sweep, stream, sample.speed) ? tally->suspects + 1 : 0;
    *LIST_ADD(sweep->histories[stream]) =
        (Stretch){.start_usec = sample.start_usec,
                  .usec = (double)sample.bytes / sample.speed,
                  .expected_usec = (double)sample.bytes / sweep->speeds[stream]};
    return 1;
}

/* Whole units of the work, or the share of one that lets this many fit the budgets. */
static void size_rate_trials(const Sweep *sweep, Setting pick, double units, Tally *tallies) {
    double usec =
        fmin((double)sweep_time_left(sweep) / units, RATE_TIME_SHARE * sweep_budget_usec(sweep));
    double share = fmin(usec / sweep_work_usec(sweep), 1);
    if (sweep_work_write_bytes(sweep) > 0) {
        double bytes = fmin((double)sweep_writes_left(sweep) / floor(units),
                            confirm_budget(sweep).rate_write_bytes);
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
        bytes * tally->speeds.usec / tally->speeds.bytes > (double)sweep_time_left(sweep) ||
        (writes && bytes > (double)sweep_writes_left(sweep)))
        return false;
    if (tally->suspects > 0 && tally->suspects < SUSPECTS_TO_BE_SURE)
        return true;
    if (sweep->histories[stream].n == 1)
        return true;
    if (rate_margin(sweep, stream, tally) <= PRECISE_RATE)
        return false;
    if (thorough)
        return true;
    double n = (double)tally->n;
    return tally->speeds.usec * (n + 1) / n <= RATE_REPEAT_SHARE * sweep_budget_usec(sweep) &&
           (!writes || tally->speeds.bytes + bytes <=
                           RATE_REPEAT_SHARE * (double)sweep->runner->max_write_bytes);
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
            slowdown = fmax(sweep->speeds[s] * tallies[s].speeds.usec / tallies[s].speeds.bytes, 1);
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

static void warn_of_cliff(const Sweep *sweep, size_t stream, const Tally *tally) {
    Runner *runner = sweep->runner;
    Cliff cliff = history_find_recurring_cliff(&sweep->histories[stream]);
    /* A small cache drains between short trials, and only the long ones show it. */
    if (!cliff.at_usec && tally->suspects > 0) {
        const History *history = &sweep->histories[stream];
        const Stretch *first = &history->items[history->n - tally->suspects];
        cliff = (Cliff){.at_usec = first->start_usec,
                        .ratio = share_of_peak(sweep, stream, tally->speeds.values[tally->n - 1])};
    }
    if (!cliff.at_usec)
        return;
    runner_warn(
        runner, "unsettled",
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
            return sweep_fail_unmeasured(sweep, s);
        ret[s] = series_rate(&tallies[s].speeds, rate_margin(sweep, s, &tallies[s]));
        ret[s].peak = sweep_peak_speed(sweep, pick, s) * SEC / (double)ret[s].bytes_per_second;
    }
    /* A warning names one stream, and a cliff in writes is likelier and matters more. */
    for (size_t s = sweep->workload->n_streams; s > 0; s--)
        warn_of_cliff(sweep, s - 1, &tallies[s - 1]);
    return 0;
}
