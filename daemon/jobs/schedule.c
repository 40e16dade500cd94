/* Decides which job runs next, and ends those that are not to wait any longer. */
#include "base/files.h"
#include "base/units.h"
#include "daemon/jobs/queue.h"

/* A worker that has ended holds up jobs on other devices for this long at most. */
#define LINGER_USEC (3 * SEC)

/* A device is idle once a sample of this length shows little traffic. */
#define IDLE_SAMPLE_USEC SEC

/* How often a job that waits for its device is looked at. */
#define RETRY_USEC (IDLE_SAMPLE_USEC / 4)

/* Each start writes the scratch files again, so a job must not start over without end. */
enum { MOST_TIMES_GIVEN_WAY = 3 };

/* A busy host may delay a worker by less than this. A longer overrun is the drive's doing. */
#define HOST_DELAY_USEC (3 * SEC)

/* For the client that runs a job's trials to turn up, or to come back after a restart. */
#define CLIENT_WAIT_USEC (10 * SEC)

/* A job starts only if its budget leaves this much, so that an overrun means something. */
static uint64_t margin_usec(const OpenJob *open) {
    return MIN(open->spec.timeout_usec / 4, 2 * HOST_DELAY_USEC);
}

/* Whether a job with a timeout could no longer start and be sure to end in time. */
static bool deadline_is_too_near(const OpenJob *open) {
    uint64_t needed_usec = open->spec.time_usec + open->spec.confirm_usec + margin_usec(open);
    return open->spec.timeout_usec && now_usec() + needed_usec > open->deadline_usec;
}

static void end_running(OpenJob *open) {
    Activity activity = {0};
    device_read_activity(open->job.paths.items[0], &activity);
    /* The worker's own timeout fails the job, and stores a failed check. */
    if (activity.in_flight > 0 || margin_usec(open) >= HOST_DELAY_USEC)
        process_allow(open->attempt->process, 0);
    else
        attempt_put_back(open->attempt, "this host was too slow to measure in the time given");
}

/* For how long the device has had requests and completed none. 0 if it works, or is idle. */
static uint64_t sample_stall_usec(OpenJob *open) {
    Activity activity = {0};
    device_read_activity(open->job.paths.items[0], &activity);
    if (!open->moved_usec || activity.in_flight == 0 || activity.bytes != open->moved_bytes) {
        open->moved_usec = now_usec();
        open->moved_bytes = activity.bytes;
        return 0;
    }
    return now_usec() - open->moved_usec;
}

/* A job may be waiting only because another is stuck on its drive. That is a verdict in itself, so
 * the job watches a drive that looks stalled until its deadline. Returns whether it still waits. */
static bool review_waiting(Queue *queue, OpenJob *open) {
    uint64_t stall_usec = sample_stall_usec(open);
    if (!deadline_is_too_near(open) || (stall_usec > 0 && now_usec() < open->deadline_usec))
        return true;
    if (stall_usec > margin_usec(open))
        queue_settle(queue, open,
                     (Outcome){.state = JOB_FAILED,
                               .message = "the drive has stopped answering, and may be hung",
                               .drive_failed = true});
    else
        queue_give_up(queue, open,
                      PATH("it could not run within its timeout (%s)",
                           open->job.message ?: "waiting for its turn"));
    return false;
}

static bool lacks_client(const OpenJob *open) {
    return workload_runs_in_client(&open->spec.workload) && open->n_clients == 0;
}

static uint64_t await_client(Queue *queue, OpenJob *open) {
    static const char gone[] = "the tunectl that ran its trials is gone";
    if (!open->client_due_usec)
        open->client_due_usec = now_usec() + CLIENT_WAIT_USEC;
    uint64_t left_usec = less_by(open->client_due_usec, now_usec());
    if (left_usec > 0)
        return left_usec;
    if (open->attempt) {
        attempt_put_back(open->attempt, gone);
        return UINT64_MAX;
    }
    /* If the store cannot take this, it is tried again, but not at once. */
    open->client_due_usec = 0;
    queue_settle(queue, open, (Outcome){.state = JOB_CANCELLED, .message = gone});
    return UINT64_MAX;
}

/* Returns how soon to look at the job again. A change of its state also brings us here. */
static uint64_t review(Queue *queue, OpenJob *open) {
    if (open->saving || job_has_ended(open->job.state))
        return UINT64_MAX;
    if (open->met_hold[0] && !open->attempt) {
        queue_give_up(queue, open, PATH("held by %s", open->met_hold));
        return UINT64_MAX;
    }
    if (lacks_client(open))
        return await_client(queue, open);
    if (!open->spec.timeout_usec)
        return UINT64_MAX;

    uint64_t left_usec = less_by(open->deadline_usec, now_usec());
    if (!open->attempt)
        return review_waiting(queue, open) ? MIN(left_usec, RETRY_USEC) : UINT64_MAX;
    if (left_usec > 0)
        return left_usec;
    end_running(open);
    return RETRY_USEC;
}

/* Ends the jobs that have met a hold or whose time is up, and sets the timer for the others. */
static void enforce_deadlines(Queue *queue) {
    const StoredHoldList *holds = holds_list(&queue->holds);
    uint64_t soonest_usec = UINT64_MAX;
    FOR_EACH_LINKED(open, &queue->jobs) {
        /* A restart forgets which jobs had met a hold. */
        if (open->spec.unless_held && holds->n > 0 && !open->met_hold[0])
            TEXT_SET(open->met_hold, holds->items[0].name);
        uint64_t next_usec = review(queue, open);
        soonest_usec = MIN(soonest_usec, next_usec);
    }
    if (soonest_usec < UINT64_MAX)
        timer_arm(queue->deadline_timer, soonest_usec);
}

static bool device_is_idle(const Config *config, OpenJob *open) {
    uint64_t now = now_usec();
    uint64_t sample_usec = now - open->sampled_usec;
    if (open->sampled_usec && sample_usec < IDLE_SAMPLE_USEC)
        return false;
    /* Without counters there is no telling, and the result says so. */
    Activity activity;
    if (device_read_activity(open->job.paths.items[0], &activity) < 0)
        return true;
    uint64_t bytes = activity.bytes;

    /* A sample that began before another job's turn says little about the present. */
    bool recent = open->sampled_usec && sample_usec < 3 * IDLE_SAMPLE_USEC;
    double allowed_bytes = (double)config->idle_bytes_per_second * (double)sample_usec / SEC;
    bool idle = recent && (double)less_by(bytes, open->sampled_bytes) <= allowed_bytes;
    open->sampled_usec = idle ? 0 : now;
    open->sampled_bytes = bytes;
    return idle;
}

/* An earlier job's worker that is still on one of this job's devices, or NULL. */
static Attempt *find_lingering(const Queue *queue, const OpenJob *open) {
    FOR_EACH_LINKED(attempt, &queue->attempts)
        FOR_EACH(id, attempt->device_ids)
            if (string_list_has(&open->spec.device_ids, *id))
                return attempt;
    return NULL;
}

/* A worker cannot exit before its I/O has ended, which takes long on a slow drive. The drive is
 * hung only if it has moved no data for job_grace. */
static bool is_hung(const Config *config, Attempt *attempt) {
    uint64_t total_bytes = 0;
    FOR_EACH(path, attempt->job.paths) {
        Activity activity;
        if (device_read_activity(*path, &activity) == 0)
            total_bytes += activity.bytes;
    }
    if (!attempt->progressed_usec || total_bytes != attempt->device_bytes)
        attempt->progressed_usec = now_usec();
    attempt->device_bytes = total_bytes;
    return now_usec() - attempt->progressed_usec > config->limits.job_grace_usec;
}

static int decide_by_idleness(const Config *config, OpenJob *open, Error *error) {
    if (open->times_given_way >= MOST_TIMES_GIVEN_WAY)
        return fail(error, ECANCELED,
                    "it gave way to other I/O %u times; run it again when the device is quieter",
                    open->times_given_way);
    if (!open->waiting_since_usec)
        open->waiting_since_usec = now_usec();
    if (now_usec() - open->waiting_since_usec > config->idle_wait_usec + IDLE_SAMPLE_USEC)
        return fail(error, ECANCELED,
                    "the device stayed busy for %s, which is the limit (idle_wait)",
                    DURATION_TEXT(config->idle_wait_usec));
    return device_is_idle(config, open) ? 0
                                        : fail(error, EAGAIN, "waiting for the device to be idle");
}

/* 0 if the job may start, -EAGAIN if it has to wait, and -ETIMEDOUT if its drive is hung. */
static int decide(const Queue *queue, OpenJob *open, Error *error) {
    const Config *config = queue->config;
    if (open->job.attempts >= config->limits.attempts)
        return fail(error, ECANCELED, "it was interrupted %u times, which is the limit (attempts)",
                    open->job.attempts);
    Attempt *lingering = find_lingering(queue, open);
    if (lingering && is_hung(config, lingering))
        return fail(error, ETIMEDOUT,
                    "an earlier job is still stuck on this drive, which seems to be hung");
    if (lingering)
        return fail(error, EAGAIN, "waiting for an earlier job's I/O to end");
    return open->job.unattended ? decide_by_idleness(config, open, error) : 0;
}

/* A job that has to wait gives up its turn. */
static void start_next(Queue *queue) {
    FOR_EACH_LINKED(open, &queue->jobs) {
        if (open->job.state != JOB_QUEUED || deadline_is_too_near(open) || lacks_client(open))
            continue;
        Error error;
        int r = decide(queue, open, &error);
        if (r == -EAGAIN) {
            queue_note(queue, open, error.message);
            timer_arm(queue->scheduler, RETRY_USEC);
            continue;
        }
        bool drive_failed = r == -ETIMEDOUT && open->spec.type == JOB_TYPE_CHECK;
        if (r == 0)
            attempt_start(queue, open);
        else
            queue_settle(queue, open,
                         (Outcome){.state = JOB_FAILED,
                                   .message = error.message,
                                   .drive_failed = drive_failed});
        return;
    }
}

/* Whether a job is running, or a change of one is being stored. */
static bool is_occupied(const Queue *queue) {
    FOR_EACH_LINKED(open, &queue->jobs)
        if (open->attempt || open->saving)
            return true;
    return false;
}

static uint64_t linger_left_usec(const Queue *queue) {
    uint64_t usec = 0;
    FOR_EACH_LINKED(attempt, &queue->attempts)
        if (!attempt->open)
            usec = MAX(usec, less_by(attempt->ended_usec + LINGER_USEC, now_usec()));
    return usec;
}

void schedule(Queue *queue) {
    enforce_deadlines(queue);
    const StoredHoldList *holds = holds_list(&queue->holds);
    uint64_t linger_usec = linger_left_usec(queue);
    if (holds->n == 0 && linger_usec == 0 && !is_occupied(queue)) {
        start_next(queue);
        return;
    }

    const char *why =
        holds->n > 0 ? PATH("held by %s", holds->items[0].name) : "waiting for its turn";
    FOR_EACH_LINKED(open, &queue->jobs) {
        if (open->job.state != JOB_QUEUED || (open->saving && holds->n == 0))
            continue;
        queue_note(queue, open, why);
        /* Only the wait for its own device counts against a job. */
        if (holds->n > 0 || open->job.attempts == 0)
            open->waiting_since_usec = 0;
    }
    if (linger_usec > 0)
        timer_arm(queue->scheduler, linger_usec);
}
