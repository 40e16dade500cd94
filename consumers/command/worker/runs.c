#include "consumers/command/worker/runs.h"

#include "base/numbers.h"
#include "base/units.h"

/* A timed run that only reads is stopped once it has taken this many times as long as the leader's.
 * It then counts as slower still, and may be tried again. */
#define LOSER_FACTOR 3.0
#define LOSER_SLACK_USEC (100.0 * MSEC)
#define LOSER_PENALTY 1.5

/* Any run counts as hung after this many times the longest so far. */
#define HUNG_FACTOR 10.0
#define LEAST_HUNG_USEC (5.0 * SEC)
#define LEAST_TOTAL_USEC (60.0 * SEC) /* The same, with the preparation. */

/* With no success, so many failures are the command's fault and not their settings'. */
enum { MOST_FIRST_FAILURES = 12 };

/* Without --time, a search gets this much for each setting, and for at least so many. */
#define RUNS_PER_SETTING 1.9
#define LEAST_USEC_PER_SETTING (550.0 * MSEC)
enum { FEWEST_COUNTED_SETTINGS = 24, MOST_COUNTED_SETTINGS = 192 };

/* The proof gets this share of the budgets; or more, up to the second, for so many pairs. */
#define PROOF_SHARE 0.5
#define MOST_PROOF_SHARE 0.6
#define PROOF_PAIRS 4.0

#define CHECK_RUNS 8.0
#define LEAST_CHECK_USEC (5.0 * SEC)

/* Keeps absurd scores from overflowing the fit. */
#define WIDEST_RATIO 1e4

static bool is_check(const Runs *runs) {
    return runs->runner->job->type == JOB_TYPE_CHECK;
}

static bool is_timed(const Runs *runs) {
    return runs->job->score == SCORE_TIME || is_check(runs);
}

static bool writes(const Runs *runs) {
    return runs->workload->streams[0].direction == DIRECTION_WRITE;
}

typedef struct Times {
    double run_usec, total_usec;
} Times;

/* The means of a setting's finished runs. Zeros if there is none. */
static Times usual_times(const Runs *runs, Setting setting) {
    Times sum = {0};
    double n = 0;
    FOR_EACH(record, runs->records) {
        if (!record_is_finished(record, setting))
            continue;
        sum.run_usec += record->run_usec;
        sum.total_usec += record->total_usec;
        n++;
    }
    return (Times){.run_usec = sum.run_usec / fmax(n, 1),
                   .total_usec = sum.total_usec / fmax(n, 1)};
}

static Times longest_times(const Runs *runs) {
    Times longest = {0};
    FOR_EACH(record, runs->records) {
        if (record->end != TRIAL_FINISHED)
            continue;
        longest.run_usec = fmax(longest.run_usec, record->run_usec);
        longest.total_usec = fmax(longest.total_usec, record->total_usec);
    }
    return longest;
}

/* A printed score says nothing of a run's length, so this is that of the run with the nearest. */
double runs_predict_usec(void *state, double speed) {
    const Runs *runs = state;
    const Record *nearest = NULL;
    FOR_EACH(record, runs->records)
        if (record->speed > 0 &&
            (!nearest || fabs(log(record->speed / speed)) < fabs(log(nearest->speed / speed))))
            nearest = record;
    return nearest ? nearest->total_usec : 1;
}

static double hung_usec(const Runs *runs) {
    if (runs->job->run_timeout_usec)
        return (double)runs->job->run_timeout_usec;
    /* With a longer first run, nothing could be compared with it. */
    if (!runs->first.end)
        return (double)runner_time_left(runs->runner) / 2;
    return fmax(HUNG_FACTOR * longest_times(runs).run_usec, LEAST_HUNG_USEC);
}

/* A program that writes is not stopped just for losing, as that could leave its files half done. */
static double loser_usec(const Runs *runs, const TrialRequest *request) {
    Setting leader = runs->runner->best;
    if (request->phase != PHASE_SEARCH || !is_timed(runs) || writes(runs) || !leader.knobs ||
        setting_equal(request->setting, leader) || setting_is_default(request->setting))
        return INFINITY;
    double leader_usec = usual_times(runs, leader).run_usec;
    return leader_usec > 0 ? LOSER_FACTOR * leader_usec + LOSER_SLACK_USEC : INFINITY;
}

static TrialOrder make_order(const Runs *runs, const TrialRequest *request) {
    double run_usec = fmin(hung_usec(runs), loser_usec(runs, request));
    double total_usec = (double)runner_time_left(runs->runner);
    if (runs->first.end) {
        double longest_usec = longest_times(runs).total_usec;
        total_usec =
            fmin(total_usec, run_usec + fmax(HUNG_FACTOR * longest_usec, LEAST_TOTAL_USEC));
    }
    return (TrialOrder){.setting = request->setting,
                        .run_usec = (uint64_t)run_usec,
                        .total_usec = (uint64_t)total_usec,
                        .write_bytes = runner_writes_left(runs->runner),
                        .only_loses = run_usec < hung_usec(runs)};
}

/* Of one run of each setting so far. A run that was stopped counts as long as it is taken to be. */
static double mean_setting_usec(const Runs *runs) {
    double sum = 0;
    double n = 0;
    FOR_EACH(record, runs->records) {
        const Record *earliest = runs->records.items;
        while (!setting_equal(earliest->setting, record->setting))
            earliest++;
        if (earliest != record || record->speed == 0)
            continue;
        sum += record->total_usec * (record->end == TRIAL_FINISHED ? 1 : LOSER_PENALTY);
        n++;
    }
    return sum / fmax(n, 1);
}

static void end_after(Runs *runs, double usec) {
    Runner *runner = runs->runner;
    runner->end_usec = MIN(runner->setup.start_usec + (uint64_t)usec, runs->latest_end_usec);
    runner->time_usec = runner->end_usec - runner->setup.start_usec;
}

/* Runs take from milliseconds to minutes, so the budgets are shared out as their length shows. */
static void share_budgets(Runs *runs) {
    Runner *runner = runs->runner;
    double pair_usec =
        usual_times(runs, runs->first.setting).total_usec +
        usual_times(runs, runner->best.knobs ? runner->best : runs->first.setting).total_usec;
    double proof_usec = PROOF_PAIRS * pair_usec;
    if (!runner->job->time_usec) {
        double settings = clamp((double)runner->plan->candidates.n, FEWEST_COUNTED_SETTINGS,
                                MOST_COUNTED_SETTINGS);
        double each_usec = fmax(RUNS_PER_SETTING * mean_setting_usec(runs), LEAST_USEC_PER_SETTING);
        double usec = fmax(settings * each_usec, proof_usec / MOST_PROOF_SHARE);
        /* A budget that shrinks must still leave the proof its part. */
        double least_usec = (double)(runner_elapsed(runner) + runs->workload->reserved_usec);
        bool has_reserve = runner_time_left(runner) >= runs->workload->reserved_usec;
        if (has_reserve)
            end_after(runs, fmax(usec, least_usec));
    }
    double all_usec = (double)(runner->end_usec - runner->setup.start_usec);
    runs->workload->reserved_usec =
        (uint64_t)clamp(proof_usec, PROOF_SHARE * all_usec, MOST_PROOF_SHARE * all_usec);

    double all_bytes = (double)runner->max_write_bytes;
    double proof_bytes = 2 * PROOF_PAIRS * (double)runs->workload->streams[0].bytes;
    if (writes(runs))
        runs->workload->reserved_write_bytes =
            (uint64_t)clamp(proof_bytes, PROOF_SHARE * all_bytes, MOST_PROOF_SHARE * all_bytes);
}

/* The first run shows what a unit of the work is. */
static void take_first(Runs *runs, const Record *record, const TrialOutcome *outcome) {
    Stream *stream = &runs->workload->streams[0];
    runs->first = *record;
    if (is_check(runs)) {
        stream->bytes = MAX(record->drive_bytes[stream->direction], 1);
        end_after(runs, fmax(CHECK_RUNS * record->total_usec, LEAST_CHECK_USEC));
    } else if (outcome->total_written_bytes >= MIB) {
        stream->direction = DIRECTION_WRITE;
        stream->bytes = outcome->total_written_bytes;
    }
}

static double speed_of(const Runs *runs, const Record *record) {
    const Stream *stream = &runs->workload->streams[0];
    if (is_check(runs))
        return (double)record->drive_bytes[stream->direction] / record->run_usec;
    double ratio = record->score / runs->first.score;
    if (runs->job->score != SCORE_HIGHEST)
        ratio = 1 / ratio;
    return clamp(ratio, 1 / WIDEST_RATIO, WIDEST_RATIO) * (double)stream->bytes /
           runs->first.run_usec;
}

/* Returns false if the run was stopped by a budget, and so says nothing of its setting. */
static bool find_failure(const Runs *runs, const TrialOrder *order, const TrialOutcome *outcome,
                         Sample *sample) {
    if (outcome->end == TRIAL_OUT_OF_WRITES ||
        (outcome->end == TRIAL_OUT_OF_TIME && runner_time_left(runs->runner) < SEC))
        return false;
    if (outcome->end == TRIAL_FAILED)
        TEXT_SET(sample->error, outcome->failure[0] ? outcome->failure : "it failed");
    else if (outcome->end == TRIAL_OUT_OF_TIME)
        TEXT_APPEND(sample->error, "--prepare did not end within %s",
                    DURATION_TEXT(order->total_usec));
    else if (outcome->end == TRIAL_TOO_LONG && !order->only_loses)
        TEXT_APPEND(sample->error, "it did not end within %s", DURATION_TEXT(order->run_usec));
    else if (outcome->end == TRIAL_FINISHED && !is_timed(runs) && outcome->score <= 0)
        TEXT_SET(sample->error, "its score is not above 0");
    sample->error_code = ENOTSUP;
    return true;
}

/* A command also reads from other drives, and the drive also serves other programs. */
static int ask(Runs *runs, Phase phase, const TrialOrder *order, TrialOutcome *ret,
               uint64_t ret_seen[DIRECTION_END], Error *error) {
    const Counters *counters = &runs->runner->setup.input.locations[0].counters;
    uint64_t before[DIRECTION_END];
    bool is_counted = counters_read("/sys", counters, before) == 0;
    int r = runner_ask_client(runs->runner, phase, *order, ret, error);
    is_counted = is_counted && counters_read("/sys", counters, ret_seen) == 0;
    FOR_EACH_DIRECTION(d)
        ret_seen[d] = is_counted ? less_by(ret_seen[d], before[d]) : UINT64_MAX;
    return r;
}

static int stop_at_budget(Runs *runs, const TrialOutcome *outcome, Error *error) {
    Runner *runner = runs->runner;
    bool is_writes = outcome->end == TRIAL_OUT_OF_WRITES;
    runner->cost.written_bytes += outcome->total_written_bytes;
    traffic_count_own(runner->traffic, 1, 0, DIRECTION_READ, outcome->total_read_bytes);
    traffic_count_own(runner->traffic, 1, 0, DIRECTION_WRITE, outcome->total_written_bytes);
    if (!runs->first.end)
        return fail(error, ENOTSUP, "the first run was stopped by %s after %s; raise that",
                    is_writes ? "--max-write" : "--time",
                    is_writes ? SIZE_TEXT(outcome->total_written_bytes)
                              : DURATION_TEXT(outcome->total_usec));
    if (is_writes)
        runner_warn(runner, "stopped",
                    "--max-write stopped a run in flight, which may have left its files half done");
    return 0;
}

int runs_do_trial(void *state, const TrialRequest *request, Sample *ret, Error *error) {
    Runs *runs = state;
    const Stream *stream = &runs->workload->streams[0];
    TrialOrder order = make_order(runs, request);
    if (order.total_usec == 0 || order.write_bytes < (writes(runs) ? stream->bytes : 1))
        return 0;
    TrialOutcome outcome = {0};
    uint64_t seen[DIRECTION_END];
    int r = ask(runs, request->phase, &order, &outcome, seen, error);
    if (r < 0)
        return r;
    if (!find_failure(runs, &order, &outcome, ret))
        return stop_at_budget(runs, &outcome, error);

    Record *record = LIST_ADD(runs->records);
    *record = (Record){
        .setting = request->setting,
        .phase = request->phase,
        .end = ret->error[0] ? TRIAL_FAILED : outcome.end,
        .run_usec = (double)MAX(outcome.run_usec, 1),
        .total_usec = (double)MAX(outcome.total_usec, 1),
        .drive_bytes = {[DIRECTION_READ] = MIN(outcome.read_bytes, seen[DIRECTION_READ]),
                        [DIRECTION_WRITE] = MIN(outcome.written_bytes, seen[DIRECTION_WRITE])},
    };
    record->score = is_timed(runs) ? record->run_usec / SEC : outcome.score;
    ret->bytes = MAX(record->drive_bytes[request->direction], 1);
    ret->usec = (uint64_t)record->run_usec;
    ret->moved[0][DIRECTION_READ] = MIN(outcome.total_read_bytes, seen[DIRECTION_READ]);
    ret->moved[0][DIRECTION_WRITE] = outcome.total_written_bytes;
    if (ret->error[0]) {
        if (!runs->first.end &&
            runs->records.n >= MIN(MOST_FIRST_FAILURES, runs->runner->plan->candidates.n))
            return fail(error, ENOTSUP, "no run of the command succeeded; in the last, %s%s",
                        ret->error,
                        outcome.end == TRIAL_TOO_LONG
                            ? "; if it needs longer, raise --time or --run-timeout"
                            : "");
        return 0;
    }
    if (is_check(runs) && record->drive_bytes[stream->direction] < LEAST_DRIVE_BYTES)
        return fail(error, ENOTSUP,
                    "the run never touched the drive; give the same --cold as when it was tuned");

    if (!runs->first.end)
        take_first(runs, record, &outcome);
    record->speed = speed_of(runs, record) / (record->end == TRIAL_FINISHED ? 1 : LOSER_PENALTY);
    ret->speed = record->speed;
    if (request->phase == PHASE_SEARCH)
        share_budgets(runs);
    return 0;
}
