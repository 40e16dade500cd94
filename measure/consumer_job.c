#include "measure/consumer_job.h"

#include "measure/comparison.h"
#include "measure/strategies/strategy.h"
#include "measure/workloads.h"
#include "stats/loss.h"

typedef struct Measurement {
    const WorkloadOps *ops;
    OpenWorkload workload;
    StrategyResult result;
} Measurement;

static void measurement_done(Measurement *measurement) {
    if (measurement->workload.work.state && measurement->ops->close)
        measurement->ops->close(measurement->workload.work.state);
    Explanation_clear(&measurement->result.explanation);
}

static int list_grid(const Grid *grid, SettingList *list) {
    uint32_t single_submit[2] = {0};
    uint32_t overlap_events[2] = {0};
    for (size_t i = 0; i < grid->single_submit.n; i++)
        single_submit[i] = grid->single_submit.items[i];
    for (size_t i = 0; i < grid->overlap_events.n; i++)
        overlap_events[i] = grid->overlap_events.items[i];
    /* In the order of the aio knobs. */
    const KnobValues values[MAX_KNOBS] = {
        {.items = grid->block_size.items, .n = grid->block_size.n},
        {.items = grid->queue_depth.items, .n = grid->queue_depth.n},
        {.items = grid->threads.items, .n = grid->threads.n},
        {.items = single_submit, .n = grid->single_submit.n},
        {.items = overlap_events, .n = grid->overlap_events.n},
    };
    return knobs_combine(&aio_knobs, values, list);
}

static int list_candidates(const JobSpec *job, const Consumer *consumer, SettingList *list) {
    if (grid_size(&job->grid) > 0)
        return list_grid(&job->grid, list);
    if (job->type == JOB_TYPE_SWEEP)
        return knobs_combine(
            consumer->knobs_of ? consumer->knobs_of(&job->inputs) : consumer->knobs, NULL, list);
    if (job->type == JOB_TYPE_CHECK)
        *LIST_ADD(*list) = job->checked;
    FOR_EACH(side, job->sides)
        *LIST_ADD(*list) = side->setting;
    return 0;
}

/* The workload drops the candidates that cannot run, and a comparison needs both of its own. */
static int check_sides(const JobSpec *job, const JobPlan *plan, Error *error) {
    FOR_EACH(side, job->sides) {
        bool is_left = false;
        FOR_EACH(candidate, plan->candidates)
            is_left |= setting_equal(*candidate, side->setting);
        const WarningList *warnings = &plan->summary.warnings;
        if (!is_left)
            return fail(error, ENOTSUP, "the setting (%s) cannot run here%s%s",
                        SETTING_TEXT(side->setting), warnings->n ? ": " : "",
                        warnings->n ? warnings->items[0].message : "");
    }
    return 0;
}

int consumer_job_plan(const PlanInput *input, JobPlan *plan, Needs *ret, Error *error) {
    const Consumer *consumer = consumer_find(input->job->workload.consumer);
    if (!consumer)
        return fail(error, ENOTSUP, "this release has no profile %s",
                    input->job->workload.consumer);
    must_succeed(list_candidates(input->job, consumer, &plan->candidates));
    consumer_sort(consumer, &plan->candidates);
    plan->defaults_fit = true;
    plan->bulk = knobs_defaults(consumer->knobs);
    int r = workload_of(consumer)->plan(input, plan, ret, error);
    if (r == 0 && plan->candidates.n > 0)
        plan->summary.defaults = knobs_defaults(plan->candidates.items[0].knobs);
    if (r == 0 && plan->summary.candidates == 0)
        plan->summary.candidates = (uint32_t)plan->candidates.n;
    return r < 0 ? r : check_sides(input->job, plan, error);
}

static void note_together(const Runner *runner, Result *found) {
    found->together = (Together){.read = found->read, .write = found->write};
    for (size_t i = 0; i < runner->setup.n_directories; i++)
        strings_add(&found->together.devices, runner->setup.input.locations[i].device.id);
}

static bool keeps_changes(Setting setting, Setting pick) {
    for (size_t k = 0; k < pick.knobs->n; k++)
        if (pick.values[k] != pick.knobs->items[k].default_value &&
            setting.values[k] != pick.values[k])
            return false;
    return true;
}

/* A workload's own last trials may add to the search's pick, or overturn it. */
static void explain_revision(const Workload *workload, Setting pick, Setting final,
                             Explanation *explanation) {
    if (setting_equal(pick, final))
        return;
    explanation->displaced = explanation_pick(explanation, pick);
    if (workload_is_for_any_job(workload)) {
        TEXT_APPEND(explanation->summary,
                    " The search's pick (%s) was for one job. The answer is the setting that loses "
                    "least over the usual jobs.",
                    SETTING_TEXT(pick));
        return;
    }
    if (keeps_changes(final, pick)) {
        TEXT_APPEND(
            explanation->summary,
            " The search's pick (%s) then got more changes, each proven in trials of its own.",
            SETTING_TEXT(pick));
        return;
    }
    explanation->reason = setting_is_default(final) ? REASON_DEFAULTS : REASON_TIE;
    explanation->summary[0] = '\0';
    TEXT_APPEND(explanation->summary, "The search's pick (%s) did not hold up in fresh trials.",
                SETTING_TEXT(pick));
}

static int add_run(Runner *runner, const Measurement *measurement, size_t directory, RunList *runs,
                   Error *error) {
    const StrategyResult *result = &measurement->result;
    Run *run = LIST_ADD(*runs);
    Result *found = &run->result;
    *found = (Result){
        .status = STATUS_FRESH,
        .source = SOURCE_MEASURED,
        .measured_at = unix_time(),
        .device = runner->setup.input.locations[directory].device,
        .workload = runner->job->workload,
        .setting = result->setting,
        .read = rate_of_direction(&measurement->workload, result->rates, DIRECTION_READ),
        .write = rate_of_direction(&measurement->workload, result->rates, DIRECTION_WRITE),
        .gain_over_default = result->gain,
        .sustained = result->sustained,
    };
    if (found->write.bytes_per_second > 0)
        found->write.after_bytes = runner->writes_after_bytes;
    TEXT_SET(found->kernel, runner->setup.input.host->kernel);
    must_succeed(schema_copy(&Inputs_schema, &runner->job->inputs, &found->inputs));
    must_succeed(schema_copy(&Explanation_schema, &result->explanation, &run->explanation));
    if (runner->setup.n_directories > 1)
        note_together(runner, found);

    const WorkloadOps *ops = measurement->ops;
    int r = ops->conclude
                ? ops->conclude(runner, measurement->workload.work.state, directory, found, error)
                : 0;
    if (r < 0)
        return r;
    explain_revision(&found->workload, result->setting, found->setting, &run->explanation);
    runner_conclude(runner, directory, !ops->buffered, run, &found->warnings);
    return 0;
}

int consumer_job_sweep(Runner *runner, Setting standing, RunList *runs, Error *error) {
    CLEANUP(measurement_done)
    Measurement measurement = {.ops = workload_of(consumer_of(&runner->job->workload))};
    int r = measurement.ops->open(runner, &measurement.workload, error);
    if (r < 0)
        return r;
    if (runner->job->type == JOB_TYPE_CHECK)
        r = strategy_check(runner, &measurement.workload, &measurement.result, error);
    else
        r = strategy_search(runner, &measurement.workload, standing, &measurement.result, error);
    for (size_t i = 0; r == 0 && i < runner->setup.n_directories; i++)
        r = add_run(runner, &measurement, i, runs, error);
    return r;
}

/* A check's file is small on purpose, so only what puts its rates in doubt is worth a warning. */
static bool matters_to_check(const Warning *warning) {
    return streq(warning->code, "busy") || streq(warning->code, "not_direct") ||
           streq(warning->code, "cpu_bound");
}

int consumer_job_check(Runner *runner, RunList *runs, Error *error) {
    int r = consumer_job_sweep(runner, (Setting){0}, runs, error);
    if (r < 0)
        return r;
    Run *run = runs->items;
    const Result *found = &run->result;
    run->study = (Study){
        .kind = KIND_CHECK,
        .measured_at = found->measured_at,
        .device = found->device,
        .check = {.verdict = CHECK_FIRST,
                  .workload = found->workload,
                  .setting = found->setting,
                  .read = found->read,
                  .write = found->write},
    };
    FOR_EACH(warning, found->warnings)
        if (matters_to_check(warning))
            must_succeed(add_warning(&run->study.warnings, warning->code, "%s", warning->message));
    Result_clear(&run->result);
    Explanation_clear(&run->explanation);
    return 0;
}

int consumer_job_verify(Runner *runner, const Result *known, RunList *runs, Error *error) {
    int r = consumer_job_sweep(runner, (Setting){0}, runs, error);
    if (r < 0)
        return r;
    Result *found = &runs->items[0].result;
    if (!rates_agree(found->read, known->read) || !rates_agree(found->write, known->write))
        return fail(error, EDOM,
                    "its rates are not those of run %ju, on a device of the same model",
                    (uintmax_t)known->run);
    found->source = SOURCE_VERIFIED;
    found->gain_over_default = known->gain_over_default;
    Details_clear(&found->details);
    must_succeed(schema_copy(&Details_schema, &known->details, &found->details));
    return 0;
}

int consumer_job_compare(Runner *runner, RunList *runs, Error *error) {
    const JobSpec *job = runner->job;
    CLEANUP(measurement_done)
    Measurement measurement = {.ops = workload_of(consumer_of(&job->workload))};
    int r = measurement.ops->open(runner, &measurement.workload, error);
    if (r < 0)
        return r;
    /* Nothing is concluded, so nothing need be kept for that. */
    measurement.workload.reserved_usec = 0;
    measurement.workload.reserved_write_bytes = 0;
    Compared sides[SIDE_END];
    for (size_t side = 0; side < SIDE_END; side++)
        sides[side] = (Compared){.workload = &measurement.workload,
                                 .setting = job->sides.items[side].setting};

    Run *run = LIST_ADD(*runs);
    run->study = (Study){.kind = KIND_COMPARE, .device = runner->setup.input.locations[0].device};
    r = comparison_run(runner, sides, &run->study, error);
    if (r < 0)
        return r;
    run->study.measured_at = unix_time();
    runner_conclude(runner, 0, !measurement.ops->buffered, run, &run->study.warnings);
    return 0;
}
