#include "daemon/jobs/queue.h"

#include "base/text.h"
#include "daemon/common/log.h"
#include "daemon/common/loop.h"
#include "daemon/jobs/check.h"
#include "daemon/jobs/shortfall.h"

/* A job on its way to the store. The thread reads the open job's spec and device. */
typedef struct JobWrite {
    StoreTask task;
    Queue *queue;
    OpenJob *open;
    Job job;
    JobUpdate update;
    char drive_failure[sizeof((Check *)0)->failure]; /* If set, the cause for a failed check. */
} JobWrite;

void open_job_free(OpenJob *open) {
    Job_clear(&open->job);
    JobSpec_clear(&open->spec);
    free(open);
}

static void remove_job(Queue *queue, OpenJob *open) {
    TAILQ_REMOVE(&queue->jobs, open, link);
    open_job_free(open);
}

void queue_schedule_soon(Queue *queue) {
    timer_arm(queue->scheduler, 0);
}

static void announce(Queue *queue) {
    event_active(queue->job_changed, 0, 0);
    queue_schedule_soon(queue);
}

static void set_message(Job *job, const char *message) {
    char *copy = message ? strdup(message) : NULL;
    free(job->message);
    job->message = copy;
}

static void set_state(Job *job, JobState state, const char *message) {
    job->state = state;
    job->progress = (Progress){0};
    job->ended_at = job_has_ended(state) ? unix_time() : 0;
    set_message(job, message);
}

static void log_state(const Job *job) {
    log_line(job->state == JOB_FAILED ? LOG_WARNING : LOG_INFO, "job %ju on %s: %s%s%s",
             (uintmax_t)job->id, job->paths.items[0], job_state_names[job->state],
             job->message ? ": " : "", job->message ?: "");
}

void queue_show_state(Queue *queue, OpenJob *open, JobState state, const char *message) {
    set_state(&open->job, state, message);
    log_state(&open->job);
    announce(queue);
}

void queue_note(Queue *queue, OpenJob *open, const char *message) {
    if (open->job.message && streq(open->job.message, message))
        return;
    set_message(&open->job, message);
    event_active(queue->job_changed, 0, 0);
}

static void job_update_clear(JobUpdate *update) {
    FOR_EACH(run, update->runs)
        Run_clear(run);
    free(update->runs.items);
    free(update->trials.items);
}

static void job_write_free(JobWrite *write) {
    job_update_clear(&write->update);
    Job_clear(&write->job);
    free(write);
}
DEFINE_CLEANUP(JobWrite *, job_write_free)

static JobWrite *job_write_new(Queue *queue, OpenJob *open) {
    AUTO_FREE JobWrite *write = calloc(1, sizeof *write);
    if (!write || schema_copy(&Job_schema, &open->job, &write->job) < 0)
        return NULL;
    write->queue = queue;
    write->open = open;
    return TAKE(write);
}

static int write_new_job(StoreTask *task, Store *store, Error *error) {
    JobWrite *write = (JobWrite *)task;
    int r = store_recognise_device(store, &write->open->device, error);
    if (r < 0)
        return r;
    return store_add_job(store, &write->job, &write->open->spec, error);
}

static void on_new_job_written(StoreTask *task, int result, const Error *error) {
    CLEANUP(job_write_freep) JobWrite *write = (JobWrite *)task;
    write->open->saving = false;
    if (result < 0) {
        log_line(LOG_WARNING, "cannot queue a job: %s", error->message);
        remove_job(write->queue, write->open);
    }
    announce(write->queue);
}

int queue_add(Queue *queue, OpenJob *open, Error *error) {
    open->job.id = queue->last_id + 1;
    JobWrite *write = job_write_new(queue, open);
    if (!write)
        return fail_memory(error);
    write->task =
        (StoreTask){.access = STORE_WRITE, .run = write_new_job, .done = on_new_job_written};
    queue->last_id++;
    TAILQ_INSERT_TAIL(&queue->jobs, open, link);
    open->saving = true;
    store_thread_add(queue->store, &write->task);
    return 0;
}

static const char *explain_failure(const OpenJob *open, const char *cause, Error *ret) {
    const StringList *paths = &open->job.paths;
    error_format(ret, "cannot %s %s: %s", open->spec.type == JOB_TYPE_SWEEP ? "sweep" : "measure",
                 paths->n == 1 ? paths->items[0] : "these directories together", cause);
    return ret->message;
}

/* The store still has the job as queued or running, so a restart takes it up again. */
static void settle_unstored(Queue *queue, OpenJob *open, JobState state, const char *message,
                            const char *cause) {
    log_line(LOG_ERR, "cannot store that job %ju is %s: %s", (uintmax_t)open->job.id,
             job_state_names[state], cause);
    /* A job that is not to wait cannot stay queued, or it would be cancelled again and again. */
    if (state == JOB_FAILED || (state == JOB_CANCELLED && open->spec.unless_held))
        queue_show_state(queue, open, JOB_FAILED, message);
    else if (state == JOB_DONE)
        queue_fail(queue, open, cause);
    else if (open->job.state == JOB_RUNNING)
        queue_show_state(queue, open, JOB_QUEUED, NULL);
    announce(queue);
}

static int add_failed_check(JobWrite *write, Store *store, Error *error) {
    Run failed = {0};
    int r = check_prepare_failure(store, &write->open->spec, &write->open->device, &failed, error);
    if (r < 0 || !run_is_study(&failed))
        return r;
    Run *run = LIST_APPEND(write->update.runs);
    if (!run)
        return fail_memory(error);
    *run = failed;
    check_set_failure(run, write->drive_failure);
    return 0;
}

static int conclude(JobWrite *write, Store *store, Error *error) {
    const JobSpec *spec = &write->open->spec;
    if (write->drive_failure[0])
        return add_failed_check(write, store, error);
    if (write->job.state != JOB_DONE)
        return 0;
    if (spec->type == JOB_TYPE_CHECK)
        return check_conclude(store, spec, write->update.runs.items, error);
    if (spec->type != JOB_TYPE_SWEEP)
        return 0;
    FOR_EACH(run, write->update.runs) {
        /* These two are not a worker's to set. */
        run->result.pinned = false;
        run->result.short_of = (Reference){0};
        int r = shortfall_note(store, spec, &run->result, error);
        if (r < 0)
            return r;
    }
    return 0;
}

static int write_outcome(StoreTask *task, Store *store, Error *error) {
    JobWrite *write = (JobWrite *)task;
    int r = conclude(write, store, error);
    if (r < 0)
        return r;
    FOR_EACH(run, write->update.runs)
        TEXT_SET(RUN_FIELD(run, label), write->open->spec.label);
    return store_update_job(store, &write->update, error);
}

static void on_outcome_written(StoreTask *task, int result, const Error *error) {
    CLEANUP(job_write_freep) JobWrite *write = (JobWrite *)task;
    const Job *job = &write->job;
    write->open->saving = false;
    if (result < 0) {
        settle_unstored(write->queue, write->open, job->state, job->message, error->message);
        return;
    }
    if (job_has_ended(job->state)) {
        log_state(job);
        remove_job(write->queue, write->open);
    }
    announce(write->queue);
}

void queue_settle(Queue *queue, OpenJob *open, Outcome outcome) {
    Error failure;
    const char *cause = outcome.message;
    if (outcome.state == JOB_FAILED || outcome.not_now)
        outcome.message = explain_failure(open, outcome.message, &failure);
    /* After a restart a running job is queued anyway, so this need not wait for the store. */
    if (outcome.state == JOB_QUEUED)
        queue_show_state(queue, open, JOB_QUEUED, outcome.message);

    JobUpdate update = {
        .trials = outcome.trials,
        .runs = outcome.runs,
        .charged_device = outcome.charge_correction ? open->spec.device_ids.items[0] : NULL,
        .charged_bytes = outcome.charge_correction,
        .keep_trials = queue->config->keep_trials,
    };
    JobWrite *write = job_write_new(queue, open);
    if (!write) {
        job_update_clear(&update);
        settle_unstored(queue, open, outcome.state, outcome.message, "out of memory");
        return;
    }
    set_state(&write->job, outcome.state, outcome.message);
    write->job.not_now = outcome.not_now;
    if (outcome.drive_failed)
        TEXT_SET(write->drive_failure, cause);
    bool has_runs = update.runs.n > 0 || outcome.drive_failed;
    write->update = update;
    write->update.job = &write->job;
    write->task = (StoreTask){.access = has_runs ? STORE_WRITE_RESULTS : STORE_WRITE,
                              .run = write_outcome,
                              .done = on_outcome_written};
    open->saving = true;
    store_thread_add(queue->store, &write->task);
}

void queue_fail(Queue *queue, OpenJob *open, const char *cause) {
    queue_settle(queue, open, (Outcome){.state = JOB_FAILED, .message = cause});
}

void queue_give_up(Queue *queue, OpenJob *open, const char *cause) {
    queue_settle(queue, open, (Outcome){.state = JOB_CANCELLED, .message = cause, .not_now = true});
}
