#include "daemon/jobs/attempt.h"

#include "daemon/jobs/check.h"
#include "daemon/jobs/results.h"

/* A worker's time until it tells its own budget. */
#define SET_UP_USEC (20 * SEC)

static void attempt_free(Attempt *attempt) {
    job_start_done(&attempt->start);
    string_list_clear(&attempt->device_ids);
    free(attempt->trials.items);
    free(attempt);
}
DEFINE_CLEANUP(Attempt *, attempt_free)

/* From what an unattended job was charged to what its trials wrote. */
static int64_t charge_correction(const Attempt *attempt) {
    uint64_t charged_bytes = attempt->start.allowance_bytes;
    return charged_bytes ? (int64_t)attempt->written_bytes - (int64_t)charged_bytes : 0;
}

/* Parts the attempt from its job, which gets its trials. */
static void settle(Attempt *attempt, Outcome outcome) {
    OpenJob *open = TAKE(attempt->open);
    open->attempt = NULL;
    attempt->ended_usec = now_usec();
    outcome.trials = attempt->trials;
    attempt->trials = (TrialList){0};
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

/* A drive that cannot be measured gets the worst verdict, rather than keeping its last. */
static void add_failed_check(const Attempt *attempt, Outcome *outcome) {
    if (!run_is_study(&attempt->start.if_drive_fails))
        return;
    Run *run = LIST_APPEND(outcome->runs);
    if (!run)
        return;
    *run = attempt->start.if_drive_fails;
    check_set_failure(run, outcome->message);
}

/* What the worker wrote since its last report is not known, so the whole charge stands. */
static void on_lost(void *userdata, int code, const char *why) {
    Attempt *attempt = userdata;
    Outcome outcome = {.state = code == -ECHILD ? JOB_QUEUED : JOB_FAILED, .message = why};
    if (code == -ETIMEDOUT)
        add_failed_check(attempt, &outcome);
    settle(attempt, outcome);
}

static void keep_trials(Attempt *attempt, const TrialList *trials) {
    FOR_EACH(trial, *trials) {
        if (trial->direction == DIRECTION_WRITE)
            attempt->written_bytes += trial->bytes;
        Trial *kept = attempt->trials.n < MAX_TRIALS ? LIST_APPEND(attempt->trials) : NULL;
        if (kept)
            *kept = *trial;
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
        if (report->failure == FAILURE_DRIVE)
            add_failed_check(attempt, &outcome);
    } else if (!results_are_valid(&open->spec, &report->runs)) {
        outcome.message = "the worker's result does not match its job";
    } else {
        outcome.state = JOB_DONE;
        outcome.message = NULL;
        outcome.runs = report->runs;
        report->runs = (RunList){0};
    }
    settle(attempt, outcome);
}

static void on_report(void *userdata, Report *report) {
    Attempt *attempt = userdata;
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

static int start_worker(Attempt *attempt, Error *error) {
    static const ProcessHandlers handlers = {.report = on_report, .lost = on_lost, .gone = on_gone};
    const Config *config = attempt->queue->config;
    const JobSpec *spec = &attempt->open->spec;
    WorkerRequest request = {
        .task = TASK_RUN_JOB,
        .job = *spec,
        .tidy = true,
        .standing = attempt->start.standing.setting,
        .known = attempt->start.known,
        .reserve_percent = (uint32_t)config->limits.reserve_percent,
        .write_cap_bytes = attempt->start.allowance_bytes,
        .idle_bytes_per_second = config->idle_bytes_per_second,
    };
    if (spec->type == JOB_TYPE_CHECK) {
        request.job.level = attempt->start.expected.level;
        request.job.against = attempt->start.expected.of_kind;
    }
    uint64_t timeout_usec =
        MIN(spec->time_usec ?: SET_UP_USEC, SET_UP_USEC) + config->limits.job_grace_usec;
    return process_start(attempt->queue->base, &request, timeout_usec, &handlers, attempt,
                         &attempt->process, error);
}

static int write_start(StoreTask *task, Store *store, Error *error) {
    return job_start_run(&((Attempt *)task)->start, store, error);
}

static void on_start_written(StoreTask *task, int result, const Error *store_error) {
    CLEANUP(attempt_freep) Attempt *attempt = (Attempt *)task;
    Queue *queue = attempt->queue;
    OpenJob *open = attempt->open;
    open->saving = false;
    /* The daily cap on writes has no bearing on a drive's health, and it passes. */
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
    CLEANUP(attempt_freep) Attempt *attempt = calloc(1, sizeof *attempt);
    if (!attempt || job_start_init(&attempt->start, open, queue->config) < 0)
        return NULL;
    FOR_EACH(id, open->spec.device_ids)
        if (string_list_add(&attempt->device_ids, *id) < 0)
            return NULL;
    attempt->task =
        (StoreTask){.access = STORE_WRITE, .run = write_start, .done = on_start_written};
    attempt->queue = queue;
    attempt->open = open;
    return TAKE(attempt);
}

void attempt_start(Queue *queue, OpenJob *open) {
    Attempt *attempt = attempt_new(queue, open);
    if (!attempt) {
        queue_fail(queue, open, "out of memory");
        return;
    }
    open->saving = true;
    store_thread_add(queue->store, &attempt->task);
}

void attempts_abandon(Queue *queue) {
    while (!TAILQ_EMPTY(&queue->attempts)) {
        Attempt *attempt = TAILQ_FIRST(&queue->attempts);
        TAILQ_REMOVE(&queue->attempts, attempt, link);
        process_abandon(attempt->process);
        attempt_free(attempt);
    }
}
