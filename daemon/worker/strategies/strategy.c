/* Joins the sweep of aio settings to the runner. */
#include "daemon/worker/strategies/strategy.h"

#include "base/text.h"
#include "daemon/worker/strategies/sweep.h"

typedef struct Adapter {
    Runner *runner;
    const OpenWorkload *workload;
} Adapter;

static int run_trial(void *userdata, Trial *trial, uint64_t deadline_usec, Error *error) {
    Adapter *adapter = userdata;
    uint64_t start_usec = adapter->runner->setup.start_usec;
    TrialRequest request = {.phase = trial->phase,
                            .direction = trial->direction,
                            .setting = trial->setting,
                            .bytes = trial->bytes,
                            .deadline_usec = start_usec + deadline_usec};
    Sample sample;
    int r = runner_trial(adapter->runner, adapter->workload->work, request, &sample, error);
    trial->bytes = sample.bytes;
    trial->start_usec = less_by(sample.start_usec, start_usec);
    trial->duration_usec = sample.usec;
    trial->warm_bytes = sample.warm_bytes;
    trial->warm_usec = sample.warm_usec;
    TEXT_SET(trial->error, sample.error);
    return MIN(r, 0);
}

static uint64_t read_clock(void *userdata) {
    return runner_elapsed(((Adapter *)userdata)->runner);
}

static void note_progress(void *userdata, const Progress *progress) {
    Runner *runner = ((Adapter *)userdata)->runner;
    runner->best = progress->best;
    runner->best_speed = (double)progress->best_bytes_per_second / SEC;
}

static int run(Runner *runner, const OpenWorkload *workload, Approach approach, Setting standing,
               StrategyResult *ret, Error *error) {
    const Plan *plan = &runner->plan->summary;
    SweepSpec spec = {
        .approach = approach,
        .bulk = aio_from_setting(runner->plan->bulk),
        .standing = aio_from_setting(standing),
        .defaults_run = runner->plan->defaults_fit,
        .measures =
            {[DIRECTION_READ] = plan->workload.read, [DIRECTION_WRITE] = plan->workload.write},
        .clients = plan->workload.ranks * (uint32_t)runner->job->paths.n,
        .transfer_bytes = plan->transfer_bytes,
        .time_usec = plan->time_usec,
        .max_write_bytes = runner->max_write_bytes,
        .write_usec = plan->write_usec,
        .write_cap_bytes = runner->setup.input.limits.write_cap_bytes ?: UINT64_MAX,
        .seed = random_next(&runner->random),
        .filled = runner->cost,
        .fill_speed = workload->streams[0].first_speed,
    };
    CLEANUP(space_clear) Space space = {0};
    FOR_EACH(candidate, runner->plan->candidates) {
        Aio *aio = LIST_APPEND(space);
        if (!aio)
            return fail_memory(error);
        *aio = aio_from_setting(*candidate);
    }
    spec.space = space;
    runner->max_write_bytes = spec.write_cap_bytes;

    Adapter adapter = {runner, workload};
    Bench bench = {
        .run = run_trial, .now = read_clock, .progress = note_progress, .userdata = &adapter};
    CLEANUP(outcome_clear) Outcome outcome = {0};
    int r = tune_sweep(&spec, &bench, &outcome, error);
    if (r < 0)
        return r;
    FOR_EACH(warning, outcome.warnings)
        if (runner_warn(runner, error, warning->code, "%s", warning->message) < 0)
            return -ENOMEM;
    runner->cost.transfer_bytes = outcome.cost.transfer_bytes;
    *ret = (StrategyResult){.setting = setting_from_aio(outcome.aio),
                            .gain = outcome.gain,
                            .sustained = outcome.sustained,
                            .explanation = outcome.explanation};
    outcome.explanation = (Explanation){0};
    for (size_t s = 0; s < workload->n_streams; s++)
        ret->rates[s] = outcome.rates[workload->streams[s].direction];
    return 0;
}

int strategy_search(Runner *runner, const OpenWorkload *workload, Setting standing,
                    StrategyResult *ret, Error *error) {
    const JobSpec *job = runner->job;
    Approach approach = APPROACH_SEARCH;
    if (grid_size(&job->grid) > 0)
        approach = APPROACH_GRID;
    else if (job->exhaustive)
        approach = APPROACH_EXHAUSTIVE;
    else if (job->workload.mode == MODE_SUSTAINED)
        approach = APPROACH_SUSTAINED;
    return run(runner, workload, approach, standing, ret, error);
}

int strategy_check(Runner *runner, const OpenWorkload *workload, StrategyResult *ret,
                   Error *error) {
    return run(runner, workload, APPROACH_VERIFY, runner->job->checked, ret, error);
}
