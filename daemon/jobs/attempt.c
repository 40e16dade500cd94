/* One run of a job's worker, from its start to the storing of what it found. */
#include "base/units.h"
#include "daemon/jobs/queue.h"
#include "measure/runner/plan.h"

/* A worker's time until it tells its own budget. */
#define SET_UP_USEC (20 * SEC)

/* Unless daily_write is set, unattended jobs may write this many sweeps' worth in a day. */
enum { DAILY_SWEEPS = 8 };

static void attempt_free(Attempt *attempt) {
    Job_clear(&attempt->job);
    Result_clear(&attempt->standing);
    Result_clear(&attempt->known);
    string_list_clear(&attempt->device_ids);
    free(attempt->trials.items);
    free(attempt);
}
DEFINE_CLEANUP(Attempt *, attempt_free)

/* From what an unattended job was charged to what its trials wrote. */
static int64_t charge_correction(const Attempt *attempt) {
    uint64_t charged_bytes = attempt->allowance_bytes;
    return charged_bytes ? (int64_t)attempt->written_bytes - (int64_t)charged_bytes : 0;
}

/* Parts the attempt from its job, which gets its trials. */
static void settle(Attempt *attempt, Outcome outcome) {
    OpenJob *open = TAKE(attempt->open);
    open->attempt = NULL;
    attempt->ended_usec = now_usec();
    outcome.trials = TAKE_STRUCT(attempt->trials);
    queue_settle(attempt->queue, open, outcome);
}

static void stop(Attempt *attempt, JobState state, const char *message) {
    process_kill(attempt->process);
    /* Trials that it had not reported yet stay charged: a second's worth covers them. */
    uint64_t seconds = MAX(attempt->open->job.progress.elapsed_usec / SEC, 1);
    attempt->written_bytes += attempt->written_bytes / seconds;
    settle(attempt, (Outcome){.state = state,
                              .message = message,
                              .charge_correction = MIN(charge_correction(attempt), 0)});
}

void attempt_cancel(Attempt *attempt) {
    stop(attempt, JOB_CANCELLED, NULL);
}

void attempt_put_back(Attempt *attempt, const char *why) {
    attempt->open->job.attempts--;
    stop(attempt, JOB_QUEUED, why);
}

static void keep_trials(Attempt *attempt, const TrialList *trials) {
    FOR_EACH(trial, *trials) {
        if (trial->direction == DIRECTION_WRITE)
            attempt->written_bytes += trial->bytes;
        if (attempt->trials.n < MAX_TRIALS)
            LIST_PUSH(attempt->trials, *trial);
    }
}

static void take_progress(Attempt *attempt, const Progress *progress) {
    Job *job = &attempt->open->job;
    bool extends = progress->phase == PHASE_CONFIRM && !attempt->confirming;
    attempt->confirming |= extends;
    if (!job->progress.phase || extends)
        process_allow(attempt->process, MIN(progress->remaining_usec, MAX_TIME_USEC) +
                                            attempt->queue->config->limits.job_grace_usec);
    job->progress = *progress;
    event_active(attempt->queue->job_changed, 0, 0);
}

/* A plain workload says which directions it has. A named consumer decides for itself. */
static bool rates_are_valid(const Workload *workload, const Run *run) {
    FOR_EACH_DIRECTION(d) {
        Rate rate = run_rate(run, d);
        bool asked = d == DIRECTION_READ ? workload->read : workload->write;
        if (!rate_is_sane(rate, workload->consumer[0] ? rate.bytes_per_second > 0 : asked))
            return false;
    }
    return true;
}

static bool sweep_is_valid(const JobSpec *job, const Run *run) {
    const Result *found = &run->result;
    return !run_is_study(run) && !result_find_fault(found) &&
           schema_equal(&Workload_schema, &found->workload, &job->workload) &&
           found->status == STATUS_FRESH && found->source != SOURCE_IMPORTED &&
           rates_are_valid(&job->workload, run) && run->explanation.reason;
}

static bool study_is_valid(const JobSpec *job, const Run *run) {
    if (!streq(run->study.kind, job_spec_kind(job)) || run->result.status)
        return false;
    if (job->type != JOB_TYPE_CHECK)
        return !run->study.check.verdict;
    return rates_are_valid(&job->workload, run);
}

/* A worker runs as its caller, so what it reports is checked before it is stored. */
static bool results_are_valid(const JobSpec *job, const RunList *runs) {
    /* A sweep has a run for each directory. A comparison of two is stored with the first. */
    bool is_sweep = job->type == JOB_TYPE_SWEEP;
    if (runs->n != (is_sweep ? job->device_ids.n : 1))
        return false;
    for (size_t i = 0; i < runs->n; i++) {
        const Run *run = &runs->items[i];
        if (!streq(RUN_FIELD(run, device).id, job->device_ids.items[i]))
            return false;
        if (is_sweep ? !sweep_is_valid(job, run) : !study_is_valid(job, run))
            return false;
    }
    return true;
}

static void take_last_report(Attempt *attempt, Report *report) {
    OpenJob *open = attempt->open;
    Outcome outcome = {.state = JOB_FAILED,
                       .message = report->message,
                       .charge_correction = charge_correction(attempt)};
    if (report->failure == FAILURE_GAVE_WAY || report->failure == FAILURE_UNLIKE) {
        outcome.state = JOB_QUEUED;
        open->job.attempts--;
        open->times_given_way += report->failure == FAILURE_GAVE_WAY;
        open->unlike |= report->failure == FAILURE_UNLIKE;
    } else if (report->failure) {
        outcome.message = report->message ?: "the worker failed";
        outcome.drive_failed = report->failure == FAILURE_DRIVE;
    } else if (!results_are_valid(&open->spec, &report->runs)) {
        outcome.message = "the worker's result does not match its job";
    } else {
        outcome.state = JOB_DONE;
        outcome.message = NULL;
        outcome.runs = TAKE_STRUCT(report->runs);
    }
    settle(attempt, outcome);
}

static void on_report(void *userdata, int result, Report *report, const Error *error) {
    Attempt *attempt = userdata;
    if (result < 0) {
        /* What the worker wrote since its last report is not known, so the whole charge stands. */
        settle(attempt, (Outcome){.state = result == -ECHILD ? JOB_QUEUED : JOB_FAILED,
                                  .message = error->message,
                                  .drive_failed = result == -ETIMEDOUT});
        return;
    }
    keep_trials(attempt, &report->trials);
    if (report_is_last(report))
        take_last_report(attempt, report);
    else
        take_progress(attempt, &report->progress);
}

static void on_gone(void *userdata) {
    Attempt *attempt = userdata;
    TAILQ_REMOVE(&attempt->queue->attempts, attempt, link);
    queue_schedule_soon(attempt->queue);
    attempt_free(attempt);
}

static uint64_t find_allowance(Store *store, const Attempt *attempt) {
    const JobSpec *spec = &attempt->open->spec;
    const Result *earlier = attempt->standing.run ? &attempt->standing : &attempt->known;
    uint64_t sweep_bytes =
        MAX(DEFAULT_WRITE_BYTES * spec->workload.ranks, earlier->write.bytes_per_second);
    uint64_t daily_bytes = attempt->daily_write_bytes ?: DAILY_SWEEPS * sweep_bytes;
    uint64_t charged_bytes = store_charged_today(store, spec->device_ids.items[0]);

    /* With less than half of its budget, a job is not worth running. */
    uint64_t left_bytes = less_by(daily_bytes, charged_bytes);
    uint64_t budget_bytes = MIN(spec->max_write_bytes ?: sweep_bytes, daily_bytes);
    if (left_bytes < MAX(budget_bytes / 2, MIN_WRITE_BYTES))
        store_fail(store, EDQUOT,
                   "unattended jobs wrote %s to it in the last 24 hours, and the limit is %s "
                   "(daily_write); tunectl sweep is not bound by that",
                   SIZE_TEXT(charged_bytes), SIZE_TEXT(daily_bytes));

    uint64_t confirm_bytes = spec->type == JOB_TYPE_CHECK ? CONFIRM_WRITE_BYTES : 0;
    if (spec->max_write_bytes)
        return MIN(left_bytes, spec->max_write_bytes + confirm_bytes);
    /* A search with no figure of its own writes more on a faster device, so it is capped here. */
    return spec->workload.mode == MODE_SUSTAINED ? left_bytes : MIN(left_bytes, 2 * sweep_bytes);
}

/* On the store's thread: finds what the worker builds on, and marks the job as running. */
static void write_start(Store *store, void *data) {
    Attempt *attempt = data;
    const JobSpec *spec = &attempt->open->spec;
    const char *device_id = spec->device_ids.items[0];
    store_find_answer(store, device_id, &spec->workload, inputs_variant(&spec->inputs),
                      &attempt->standing);
    if (spec->type == JOB_TYPE_CHECK)
        attempt->expected = check_find_expected(store, spec);
    if (attempt->device.name[0] && spec->known.status)
        store_check_memory(store, schema_copy(&Result_schema, &spec->known, &attempt->known));
    else if (attempt->device.name[0] && !attempt->standing.run)
        store_find_like(store, &attempt->device, &spec->workload, &attempt->known);
    /* The allowance is charged beforehand, so that a crash cannot hide what was written. */
    if (spec->unattended) {
        attempt->allowance_bytes = find_allowance(store, attempt);
        store_charge(store, attempt->job.id, device_id, (int64_t)attempt->allowance_bytes);
    }
    store_update_job(store, &attempt->job);
}

static int start_worker(Attempt *attempt, Error *error) {
    const Config *config = attempt->queue->config;
    const JobSpec *spec = &attempt->open->spec;
    WorkerRequest request = {
        .task = TASK_RUN_JOB,
        .job = *spec,
        .tidy = true,
        .standing = attempt->standing.setting,
        .known = attempt->known,
        .reserve_percent = (uint32_t)config->limits.reserve_percent,
        .write_cap_bytes = attempt->allowance_bytes,
        .idle_bytes_per_second = config->idle_bytes_per_second,
    };
    if (spec->type == JOB_TYPE_CHECK) {
        request.job.level = attempt->expected.level;
        request.job.against = attempt->expected.of_kind;
    }
    int r = process_start(attempt->queue->processes, &request, on_report, on_gone, attempt,
                          &attempt->process, error);
    if (r == 0)
        process_allow(attempt->process, MIN(spec->time_usec ?: SET_UP_USEC, SET_UP_USEC) +
                                            config->limits.job_grace_usec);
    return r;
}

static void on_start_written(void *data, int result, const Error *store_error) {
    CLEANUP(attempt_freep) Attempt *attempt = data;
    Queue *queue = attempt->queue;
    OpenJob *open = attempt->open;
    open->saving = false;
    /* The daily cap on writes says nothing of a drive's health, and it passes. */
    if (result == -EDQUOT && open->spec.timeout_usec) {
        queue_give_up(queue, open, store_error->message);
        return;
    }
    if (result < 0) {
        queue_fail(queue, open, store_error->message);
        return;
    }
    /* Either may have come while the store was busy. */
    Outcome unstarted = {.state = JOB_QUEUED, .charge_correction = charge_correction(attempt)};
    if (queue->stopping || holds_list(&queue->holds)->n > 0) {
        settle(attempt, unstarted);
        return;
    }

    Error error;
    open->job.attempts++;
    if (start_worker(attempt, &error) < 0) {
        unstarted.state = JOB_FAILED;
        unstarted.message = error.message;
        settle(attempt, unstarted);
        return;
    }
    TAILQ_INSERT_TAIL(&queue->attempts, attempt, link);
    open->attempt = TAKE(attempt);
    queue_show_state(queue, open, JOB_RUNNING, NULL);
}

static Attempt *attempt_new(Queue *queue, OpenJob *open) {
    const JobSpec *spec = &open->spec;
    Job running = open->job;
    running.state = JOB_RUNNING;
    running.message = NULL;
    running.attempts++;
    CLEANUP(attempt_freep) Attempt *attempt = calloc(1, sizeof *attempt);
    if (!attempt || schema_copy(&Job_schema, &running, &attempt->job) < 0)
        return NULL;
    FOR_EACH(id, spec->device_ids)
        if (string_list_add(&attempt->device_ids, *id) < 0)
            return NULL;
    attempt->queue = queue;
    attempt->open = open;
    attempt->daily_write_bytes = queue->config->daily_write_bytes;
    if (spec->unattended && !open->unlike && !spec->force && spec->type == JOB_TYPE_SWEEP &&
        spec->workload.mode == MODE_SEARCH && workload_has_aio(&spec->workload))
        device_describe_path(spec->paths.items[0], &attempt->device, &(Counters){0});
    return TAKE(attempt);
}

void attempt_start(Queue *queue, OpenJob *open) {
    StoreTask task = {.access = STORE_WRITE, .run = write_start, .done = on_start_written};
    CLEANUP(attempt_freep) Attempt *attempt = attempt_new(queue, open);
    if (!attempt || store_thread_add(queue->store, task, attempt, 0, &(Error){0}) < 0) {
        queue_fail(queue, open, "out of memory");
        return;
    }
    TAKE(attempt);
    open->saving = true;
}
