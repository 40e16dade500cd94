/* A check measures the rates of one setting, and holds them against the job's `level` and
 * `against`. One dip must not drain a node, so a drive that looks slow is then watched: it gets
 * fresh trials, until it shows its old speed or has stayed slow for long enough. */
#include "measure/strategies/confirm.h"
#include "measure/strategies/saturate.h"
#include "measure/strategies/strategy.h"
#include "stats/loss.h"
#include "stats/series.h"

/* Noise lasts longer than a trial, so time tells more than bytes do. A round has two short trials
 * and then a pause, which also spares the drive and its burst credits. */
#define TRIAL_USEC (16.0 * MSEC)
#define ROUND_USEC (250 * MSEC)
enum { TRIALS_IN_A_ROUND = 2 };
_Static_assert(MOST_ROUNDS *ROUND_USEC >= LONGEST_WATCH_USEC, "a series must hold a whole watch");

/* A round vouches for this much of the time since the stream's last one. */
#define MOST_CREDIT_USEC SEC

/* Beside other programs' I/O a watch proves nothing, and takes from them. A brief burst of such I/O
 * gets this long to fade from the average. */
#define BUSY_PATIENCE_USEC (3 * SEC)

/* From this many rounds on, their mean replaces that of the check's first part. */
enum { ROUNDS_FOR_MEAN = 4 };

/* The level's peak may be a lucky trial, by this many of the usual steps from one trial to the
 * next. A few rounds could overstate those steps, and so end the watch too soon. */
#define JITTER_STEPS 1.5
enum { JITTER_ROUNDS = 12 };

typedef struct Watched {
    Series speeds;
    double steps[MOST_ROUNDS]; /* Between the logs of each round's speeds, in any order. */
    size_t n;
    uint64_t last_usec;   /* When its last round ended. */
    uint64_t spent_bytes; /* By that round, with any refill of the cache. */
} Watched;

static Loss judge(const Sweep *sweep, const Rate rates[MAX_STREAMS], Direction direction) {
    const JobSpec *job = sweep->runner->job;
    Rate rate = rate_of_direction(sweep->workload, rates, direction);
    Loss own = loss_judge(reference_rate(&job->level, direction), LEAST_OWN_SHARE, &rate, 1);
    Loss of_kind = loss_judge(reference_rate(&job->against, direction), LEAST_SHARE, &rate, 1);
    return MAX(own, of_kind);
}

static bool is_open(const Sweep *sweep, const Rate rates[MAX_STREAMS]) {
    return MAX(judge(sweep, rates, DIRECTION_READ), judge(sweep, rates, DIRECTION_WRITE)) ==
           LOSS_SUSPECTED;
}

static double size_factor(const Sweep *sweep) {
    const OpenWorkload *workload = sweep->workload;
    return workload->size_factor
               ? workload->size_factor(workload->work.state, sweep->runner->job->checked)
               : 1;
}

static void update_rate(const Sweep *sweep, size_t stream, Watched *watched, Rate *rate) {
    if (watched->n >= ROUNDS_FOR_MEAN) {
        Rate mean = series_rate(&watched->speeds, series_margin(&watched->speeds));
        rate->bytes_per_second = mean.bytes_per_second;
        rate->low = mean.low;
        rate->high = (uint64_t)((double)mean.high * size_factor(sweep));
    }
    bool gets_few_rounds = watched->spent_bytes * JITTER_ROUNDS > CONFIRM_WRITE_BYTES / 2;
    rate->peak_margin = log(size_factor(sweep));
    if (watched->n >= JITTER_ROUNDS || gets_few_rounds)
        rate->peak_margin += JITTER_STEPS * median(watched->steps, watched->n);
    rate->peak = sweep_peak_speed(sweep, sweep->runner->job->checked, stream) * SEC /
                 (double)rate->bytes_per_second;
}

/* Returns 1 if every trial ran. */
static int run_round(Sweep *sweep, size_t stream, Watched *watched) {
    Setting setting = sweep->runner->job->checked;
    TrialRequest request = {
        .phase = PHASE_CONFIRM,
        .stream = stream,
        .setting = setting,
        .bytes = sweep_trial_bytes(sweep, stream, setting, TRIAL_USEC * sweep->speeds[stream]),
        .deadline_usec = sweep_end_usec(sweep)};
    uint64_t bytes = 0;
    double usec = 0;
    double speeds[TRIALS_IN_A_ROUND];
    for (size_t i = 0; i < TRIALS_IN_A_ROUND; i++) {
        if (sweep_time_left(sweep) == 0 ||
            (sweep_writes(sweep, stream) && request.bytes > sweep_writes_left(sweep)))
            return 0;
        Sample sample;
        int r = sweep_trial(sweep, request, &sample);
        if (r <= 0)
            return r;
        speeds[i] = sample.nominal_speed;
        bytes += sample.bytes;
        usec += (double)sample.bytes / sample.nominal_speed;
    }
    series_add_speed(&watched->speeds, watched->n, bytes, (double)bytes / usec);
    watched->steps[watched->n++] = fabs(log(speeds[1] / speeds[0]));
    return 1;
}

/* Writes are spread out, so that their budget lasts as long as the time does. */
static bool is_due(const Sweep *sweep, const Watched *watched) {
    double since_usec = (double)(runner_now(sweep->runner) - watched->last_usec);
    return since_usec * (double)sweep_writes_left(sweep) >=
           (double)watched->spent_bytes * (double)sweep_time_left(sweep);
}

static int watch_stream(Sweep *sweep, size_t stream, Watched *watched, Rate *rate) {
    const Runner *runner = sweep->runner;
    if (watched->n == MOST_ROUNDS || !is_due(sweep, watched))
        return 0;
    uint64_t written_bytes = runner->cost.written_bytes;
    uint64_t start_usec = runner_now(runner);
    int r = run_round(sweep, stream, watched);
    if (r <= 0)
        return r;
    watched->spent_bytes = runner->cost.written_bytes - written_bytes;
    rate->watched_usec +=
        runner_now(runner) - start_usec + MIN(start_usec - watched->last_usec, MOST_CREDIT_USEC);
    watched->last_usec = runner_now(runner);
    update_rate(sweep, stream, watched, rate);
    return 0;
}

/* A reading that is fine ends within seconds, and may have seen one steady spell of a drive that
 * is not steady. The sweep behind the level saw more. */
static void widen_to_level(const Sweep *sweep, size_t stream, Rate rates[MAX_STREAMS]) {
    Direction direction = sweep->workload->streams[stream].direction;
    Rate level = reference_rate(&sweep->runner->job->level, direction);
    if (level.bytes_per_second == 0 || judge(sweep, rates, direction) != LOSS_NONE)
        return;
    Rate *rate = &rates[stream];
    double share = (double)rate->bytes_per_second / (double)level.bytes_per_second;
    rate->low = MIN(rate->low, (uint64_t)(share * (double)level.low));
    rate->high = MAX(rate->high, (uint64_t)(share * (double)level.high));
}

static int watch_while_open(Sweep *sweep, uint64_t start_usec, Rate rates[MAX_STREAMS]) {
    Runner *runner = sweep->runner;
    Watched watched[MAX_STREAMS] = {0};
    FOR_EACH_STREAM(s, sweep) {
        watched[s].last_usec = runner_now(runner);
        rates[s].peak_margin = log(size_factor(sweep));
        rates[s].high = (uint64_t)((double)rates[s].high * size_factor(sweep));
    }
    if (!is_open(sweep, rates))
        return 0;
    /* The first part has few trials, unless it had to get past a cliff. */
    uint64_t first_usec = runner_now(runner) - start_usec;
    FOR_EACH_STREAM(s, sweep)
        rates[s].watched_usec =
            sweep_is_past_cliff(sweep, s) ? first_usec : MIN(first_usec, MOST_CREDIT_USEC);
    runner_extend(runner, runner->job->confirm_usec, CONFIRM_WRITE_BYTES);
    if (sweep->workload->defragment)
        sweep->workload->defragment(sweep->workload->work.state);

    uint64_t patience_end_usec = runner_now(runner) + BUSY_PATIENCE_USEC;
    do {
        if (runner_now(runner) > patience_end_usec && runner_was_busy(runner))
            break;
        uint64_t end_usec = runner_now(runner) + ROUND_USEC;
        FOR_EACH_STREAM(s, sweep) {
            if (judge(sweep, rates, sweep->workload->streams[s].direction) == LOSS_NONE)
                continue;
            int r = watch_stream(sweep, s, &watched[s], &rates[s]);
            if (r < 0)
                return r;
        }
        runner_pause(runner, MIN(less_by(end_usec, runner_now(runner)), sweep_time_left(sweep)));
    } while (sweep_time_left(sweep) > 0 && is_open(sweep, rates));
    return 0;
}

int strategy_check(Runner *runner, const OpenWorkload *workload, StrategyResult *ret,
                   Error *error) {
    CLEANUP(sweep_done) Sweep sweep;
    sweep_init(&sweep, runner, workload, error);
    sweep_keep_rate_bytes(&sweep);
    const JobSpec *job = runner->job;
    StrategyResult result = {
        .setting = job->checked,
        .explanation = {.reason = REASON_KNOWN,
                        .ending = ENDING_DECIDED,
                        .candidates = 1,
                        .tried = 1},
    };
    sweep_set_best(&sweep, job->checked);
    uint64_t start_usec = runner_now(runner);
    int r = job->cliff.cliff_bytes ? saturate_past(&sweep, &job->cliff) : 0;
    if (r == 0)
        r = confirm_rates(&sweep, result.setting, true, result.rates);
    if (r == 0)
        r = watch_while_open(&sweep, start_usec, result.rates);
    if (r < 0)
        return r;
    FOR_EACH_STREAM(s, &sweep)
        widen_to_level(&sweep, s, result.rates);
    *ret = result;
    return 0;
}
