#include "measure/strategies/saturate.h"

#include "base/numbers.h"
#include "base/units.h"

#define BUDGET_SHARE 0.6 /* The rest is for the search and the confirmation. */

/* A trial is short enough to place a cliff, and long enough to keep the queue full. */
#define TRIAL_TIME_SHARE 0.001
#define SHORTEST_TRIAL_USEC (100.0 * MSEC)
#define MOST_TRIAL_WRITE_SHARE 0.02

/* The rate has held once it has lasted this long, and half as long as the burst did. */
#define HOLD_USEC (10 * SEC)
#define MOST_HOLD_SHARE 0.25

/* Before so many trials, the burst rate is too unsure to raise the write budget by. */
enum { TRIALS_TO_TRUST = 10 };

/* Here a stretch's `expected_usec` holds its bytes, as if one byte a microsecond were expected. */
static Stretch sum_stretches(const History *history, uint64_t from_usec, uint64_t to_usec) {
    Stretch sum = {0};
    FOR_EACH(stretch, *history) {
        if (stretch->start_usec >= from_usec && stretch->start_usec < to_usec) {
            sum.usec += stretch->usec;
            sum.expected_usec += stretch->expected_usec;
        }
    }
    return sum;
}

/* A drive may slow down in several steps. */
static uint64_t find_last_cliff(const History *history, uint64_t first_usec) {
    uint64_t last_usec = first_usec;
    for (uint64_t next_usec = first_usec; next_usec;
         next_usec = history_find_cliff(history, last_usec).at_usec)
        last_usec = next_usec;
    return last_usec;
}

/* Fills in the rates before the first cliff and after the last. True once the latter has held. */
static bool assess(const History *history, double hold_usec, Sustained *sustained) {
    uint64_t first_usec = history_find_cliff(history, 0).at_usec;
    Stretch before = sum_stretches(history, 0, first_usec ?: UINT64_MAX);
    /* The first slow stretch may have begun before the cliff, so it is left out. */
    Stretch after = sum_stretches(history, find_last_cliff(history, first_usec) + 1, UINT64_MAX);
    sustained->burst_bytes_per_second = (uint64_t)(before.expected_usec / before.usec * SEC);
    sustained->sustained_bytes_per_second = (uint64_t)(after.expected_usec / after.usec * SEC);
    sustained->cliff_bytes = first_usec ? (uint64_t)before.expected_usec : 0;
    sustained->cliff_usec = first_usec ? (uint64_t)before.usec : 0;
    return first_usec && after.usec >= fmax(hold_usec, before.usec / 2);
}

/* The refills will use the same trial as the soak does. */
static size_t plan_soak(Sweep *sweep, Setting bulk, Direction direction) {
    size_t stream = sweep_main_stream(sweep, direction);
    sweep->runner->refill =
        (Refill){.work = sweep->workload->work,
                 .request = {.phase = PHASE_SOAK,
                             .stream = stream,
                             .direction = sweep->workload->streams[stream].direction,
                             .setting = bulk,
                             .deadline_usec = UINT64_MAX}};
    return stream;
}

static int soak(Sweep *sweep, double bytes, uint64_t deadline_usec, Sample *ret) {
    TrialRequest request = sweep->runner->refill.request;
    request.bytes = roundup((uint64_t)bytes + 1, sweep->runner->write_unit_bytes);
    request.deadline_usec = deadline_usec;
    return sweep_trial(sweep, request, ret);
}

/* A default budget for writes may grow while the soak runs. */
static uint64_t most_written_bytes(const Runner *runner, SoakBudget budget) {
    return budget.write_bytes ?: (uint64_t)(BUDGET_SHARE * (double)runner->max_write_bytes);
}

/* Returns 1 if the rate settled. */
static int run_until_settled(Sweep *sweep, size_t stream, SoakBudget budget, Sustained *sustained) {
    Runner *runner = sweep->runner;
    History *history = &sweep->histories[stream];
    bool writes = sweep_writes(sweep, stream);
    uint64_t end_usec = budget.end_usec;
    double budget_usec = (double)less_by(end_usec, runner->setup.start_usec);
    double trial_usec = fmax(TRIAL_TIME_SHARE * budget_usec, SHORTEST_TRIAL_USEC);

    while (runner_now(runner) < end_usec &&
           (!writes || runner->cost.written_bytes < most_written_bytes(runner, budget))) {
        double bytes = trial_usec * sweep->speeds[stream];
        if (writes)
            bytes = fmin(bytes, MOST_TRIAL_WRITE_SHARE * (double)runner->max_write_bytes);
        Sample sample;
        int r = soak(sweep, bytes, end_usec, &sample);
        if (r <= 0)
            return r;
        Stretch *stretch = LIST_ADD(*history);
        *stretch = (Stretch){.start_usec = sample.start_usec,
                             .usec = (double)sample.usec,
                             .expected_usec = (double)sample.bytes};
        sustained->total_bytes += sample.bytes;
        sweep->speeds[stream] =
            (sweep->speeds[stream] + stretch->expected_usec / stretch->usec) / 2;
        if (assess(history, fmin(HOLD_USEC, MOST_HOLD_SHARE * budget_usec), sustained))
            return 1;
        if (writes && history->n >= TRIALS_TO_TRUST)
            runner_saw_write_speed(runner, (double)sustained->burst_bytes_per_second / SEC);
    }
    return 0;
}

int saturate_find_cliff(Sweep *sweep, Setting bulk, SoakBudget budget, Sustained *ret) {
    size_t stream = plan_soak(sweep, bulk, DIRECTION_WRITE);
    Sustained sustained = {.direction = sweep->workload->streams[stream].direction};
    uint64_t filled_bytes = sweep->runner->cost.written_bytes;
    int settled = run_until_settled(sweep, stream, budget, &sustained);
    if (settled < 0)
        return settled;
    sweep->histories[stream].n = 0;

    /* The fill used up some of the cache too. */
    if (sweep_writes(sweep, stream) && sustained.cliff_bytes)
        sustained.cliff_bytes += filled_bytes;
    *ret = sustained;
    return settled;
}

int saturate_until_settled(Sweep *sweep, Setting bulk) {
    uint64_t start_usec = sweep->runner->setup.start_usec;
    double usec = BUDGET_SHARE * (double)(sweep_end_usec(sweep) - start_usec);
    Sustained sustained = {0};
    int settled = saturate_find_cliff(
        sweep, bulk, (SoakBudget){.end_usec = start_usec + (uint64_t)usec}, &sustained);
    if (settled < 0)
        return settled;
    if (sustained.total_bytes > 0)
        sweep->runner->refill.cliff = sustained;
    sweep->runner->refill.full_at_usec = runner_now(sweep->runner);
    if (!settled && (sustained.total_bytes == 0 || sustained.cliff_bytes))
        runner_warn(sweep->runner, "unsettled",
                    "the rate had not settled after %s; raise --time or --max-write",
                    SIZE_TEXT(sustained.total_bytes));
    return 0;
}

int saturate_past(Sweep *sweep, const Sustained *cliff) {
    Runner *runner = sweep->runner;
    size_t stream = plan_soak(sweep, runner->plan->bulk, cliff->direction);
    double speed = (double)MAX(cliff->sustained_bytes_per_second, 1) / SEC;
    uint64_t end_usec = MIN(runner_now(runner) + usec_past_cliff(cliff), sweep_end_usec(sweep));
    uint64_t moved_bytes = 0;
    while (moved_bytes < bytes_past_cliff(cliff) && runner_now(runner) < end_usec) {
        /* A second's worth at a time, so that the progress keeps moving. */
        double bytes = fmin((double)(bytes_past_cliff(cliff) - moved_bytes), speed * SEC);
        Sample sample;
        int r = soak(sweep, bytes, end_usec, &sample);
        if (r <= 0)
            return r;
        moved_bytes += sample.bytes;
        /* If the drive has slowed, trials and refills of the usual size would use up the time. */
        if (sample.usec > SEC)
            speed = fmin(speed, sample.speed);
    }
    sweep->speeds[stream] = speed;
    runner->refill.cliff = *cliff;
    runner->refill.cliff.sustained_bytes_per_second = (uint64_t)(speed * SEC);
    runner->refill.full_at_usec = runner_now(runner);
    return 0;
}
