#include "daemon/jobs/queue.h"

#include "daemon/common/log.h"

/* A job on its way to the store. The thread reads the open job's spec and device. */
typedef struct JobWrite {
    Queue *queue;
    OpenJob *open;
    Job job;
    Outcome outcome; /* Its message is not to be used. */
    uint64_t keep_trials;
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

static void set_state(Job *job, JobState state) {
    job->state = state;
    job->progress = (Progress){0};
    job->ended_at = job_has_ended(state) ? unix_time() : 0;
}

static void log_state(const Job *job) {
    log_line(job->state == JOB_FAILED ? LOG_WARNING : LOG_INFO, "job %ju on %s: %s%s%s",
             (uintmax_t)job->id, job->paths.items[0], job_state_names[job->state],
             job->message ? ": " : "", job->message ?: "");
}

void queue_show_state(Queue *queue, OpenJob *open, JobState state, const char *message) {
    set_state(&open->job, state);
    text_replace(&open->job.message, message);
    log_state(&open->job);
    announce(queue);
}

void queue_note(Queue *queue, OpenJob *open, const char *message) {
    if (open->job.message && streq(open->job.message, message))
        return;
    text_replace(&open->job.message, message);
    event_active(queue->job_changed, 0, 0);
}

static void job_write_clear(JobWrite *write) {
    Job_clear(&write->job);
    free(write->outcome.trials.items);
    RunList_clear(&write->outcome.runs);
}

/* Stores a copy of `job`. It takes over what `write` holds, even on failure. */
static int begin_write(StoreTask task, JobWrite *write, const Job *job, Error *error) {
    if (schema_copy(&Job_schema, job, &write->job) < 0 ||
        store_thread_add(write->queue->store, task, write, sizeof *write, error) < 0) {
        job_write_clear(write);
        return fail_memory(error);
    }
    write->open->saving = true;
    return 0;
}

static void write_new_job(Store *store, void *data) {
    const JobWrite *write = data;
    store_recognise_device(store, &write->open->device);
    store_add_job(store, &write->job, &write->open->spec);
}

static void on_new_job_written(void *data, int result, const Error *error) {
    JobWrite *write = data;
    write->open->saving = false;
    if (result < 0) {
        log_line(LOG_WARNING, "cannot queue a job: %s", error->message);
        remove_job(write->queue, write->open);
    }
    announce(write->queue);
    job_write_clear(write);
}

int queue_add(Queue *queue, OpenJob *open, Error *error) {
    StoreTask task = {.access = STORE_WRITE, .run = write_new_job, .done = on_new_job_written};
    open->job.id = queue->last_id + 1;
    int r = begin_write(task, &(JobWrite){.queue = queue, .open = open}, &open->job, error);
    if (r < 0)
        return r;
    queue->last_id++;
    TAILQ_INSERT_TAIL(&queue->jobs, open, link);
    return 0;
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

/* Adds what the daemon knows to what the worker found. */
static void complete_run(Store *store, const JobSpec *spec, const Job *job, Run *run) {
    if (job->state == JOB_DONE && spec->type == JOB_TYPE_CHECK)
        check_conclude(store, spec, run);
    if (job->state == JOB_DONE && spec->type == JOB_TYPE_SWEEP) {
        /* These two are not a worker's to set. */
        run->result.pinned = false;
        run->result.short_of = (Reference){0};
        shortfall_note(store, spec, &run->result);
    }
    run->job = job->id;
    TEXT_SET(RUN_FIELD(run, label), spec->label);
}

static void write_outcome(Store *store, void *data) {
    JobWrite *write = data;
    const JobSpec *spec = &write->open->spec;
    Job *job = &write->job;
    Outcome *outcome = &write->outcome;
    if (write->drive_failure[0])
        check_add_failure(store, spec, &write->open->device, write->drive_failure, &outcome->runs);
    FOR_EACH(run, outcome->runs) {
        complete_run(store, spec, job, run);
        store_add_run(store, run);
        store_check_memory(store, LIST_PUSH(job->runs, RUN_FIELD(run, run)));
    }
    if (outcome->trials.n > 0)
        store_put_trials(store, job->id, outcome->trials);
    if (outcome->trials.n > 0 && write->keep_trials > 0)
        store_prune_trials(store, less_by(job->id, write->keep_trials));
    if (outcome->charge_correction)
        store_charge(store, job->id, spec->device_ids.items[0], outcome->charge_correction);
    store_update_job(store, job);
}

static void on_outcome_written(void *data, int result, const Error *error) {
    JobWrite *write = data;
    const Job *job = &write->job;
    write->open->saving = false;
    if (result < 0) {
        settle_unstored(write->queue, write->open, job->state, job->message, error->message);
    } else if (job_has_ended(job->state)) {
        log_state(job);
        remove_job(write->queue, write->open);
    }
    announce(write->queue);
    job_write_clear(write);
}

void queue_settle(Queue *queue, OpenJob *open, Outcome outcome) {
    JobWrite write = {.queue = queue,
                      .open = open,
                      .outcome = outcome,
                      .keep_trials = queue->config->keep_trials};
    /* Of several drives, there is no telling which one failed. A client's trials prove nothing. */
    bool runs_in_client = workload_runs_in_client(&open->spec.workload);
    if (outcome.drive_failed && open->spec.device_ids.n == 1 && !runs_in_client)
        TEXT_SET(write.drive_failure, outcome.message);
    Error failure;
    if (outcome.state == JOB_FAILED || outcome.not_now) {
        const StringList *paths = &open->job.paths;
        error_format(&failure, "cannot %s %s: %s", job_spec_verb(&open->spec),
                     paths->n == 1 ? paths->items[0] : "these directories together",
                     outcome.message);
        outcome.message = failure.message;
    }
    /* After a restart a running job is queued anyway, so this need not wait for the store. */
    if (outcome.state == JOB_QUEUED)
        queue_show_state(queue, open, JOB_QUEUED, outcome.message);

    Job settled = open->job;
    set_state(&settled, outcome.state);
    settled.message = (char *)outcome.message;
    settled.not_now = outcome.not_now;
    bool has_runs = outcome.runs.n > 0 || outcome.drive_failed;
    StoreTask task = {.access = has_runs ? STORE_WRITE_RESULTS : STORE_WRITE,
                      .run = write_outcome,
                      .done = on_outcome_written};
    Error error;
    if (begin_write(task, &write, &settled, &error) < 0)
        settle_unstored(queue, open, outcome.state, outcome.message, error.message);
}

void queue_fail(Queue *queue, OpenJob *open, const char *cause) {
    queue_settle(queue, open, (Outcome){.state = JOB_FAILED, .message = cause});
}

void queue_give_up(Queue *queue, OpenJob *open, const char *cause) {
    queue_settle(queue, open, (Outcome){.state = JOB_CANCELLED, .message = cause, .not_now = true});
}
