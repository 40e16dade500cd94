/* Decides which job runs next. */
#include "base/files.h"
#include "base/units.h"
#include "daemon/jobs/deadlines.h"

/* A worker that has ended holds up jobs on other devices for this long at most. */
#define LINGER_USEC (3 * SEC)

/* A device is idle once a sample of this length shows little traffic. */
#define IDLE_SAMPLE_USEC SEC

/* How often a job that waits for its device is looked at. */
#define RETRY_USEC (IDLE_SAMPLE_USEC / 4)

/* Each start writes the scratch files again, so a job must not start over without end. */
enum { MOST_TIMES_GIVEN_WAY = 3 };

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
    Attempt *attempt;
    TAILQ_FOREACH(attempt, &queue->attempts, link)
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

typedef enum Decision { DECISION_START, DECISION_WAIT, DECISION_FAIL, DECISION_HUNG } Decision;

static Decision decide_by_idleness(const Config *config, OpenJob *open, Error *why) {
    if (open->times_given_way >= MOST_TIMES_GIVEN_WAY) {
        error_format(why,
                     "it gave way to other I/O %u times; run it again when the device is quieter",
                     open->times_given_way);
        return DECISION_FAIL;
    }
    if (!open->waiting_since_usec)
        open->waiting_since_usec = now_usec();
    if (now_usec() - open->waiting_since_usec > config->idle_wait_usec + IDLE_SAMPLE_USEC) {
        error_format(why, "the device stayed busy for %s, which is the limit (idle_wait)",
                     DURATION_TEXT(config->idle_wait_usec));
        return DECISION_FAIL;
    }
    if (device_is_idle(config, open))
        return DECISION_START;
    error_format(why, "waiting for the device to be idle");
    return DECISION_WAIT;
}

static Decision decide(const Queue *queue, OpenJob *open, Error *why) {
    const Config *config = queue->config;
    if (open->job.attempts >= config->limits.attempts) {
        error_format(why, "it was interrupted %u times, which is the limit (attempts)",
                     open->job.attempts);
        return DECISION_FAIL;
    }
    Attempt *lingering = find_lingering(queue, open);
    if (lingering && is_hung(config, lingering)) {
        error_format(why, "an earlier job is still stuck on this drive, which seems to be hung");
        return DECISION_HUNG;
    }
    if (lingering) {
        error_format(why, "waiting for an earlier job's I/O to end");
        return DECISION_WAIT;
    }
    return open->job.unattended ? decide_by_idleness(config, open, why) : DECISION_START;
}

/* A job that has to wait gives up its turn. */
static void start_next(Queue *queue) {
    OpenJob *open;
    TAILQ_FOREACH(open, &queue->jobs, link) {
        if (open->job.state != JOB_QUEUED || deadline_is_too_near(open))
            continue;
        Error why;
        Decision decision = decide(queue, open, &why);
        if (decision == DECISION_WAIT) {
            queue_note(queue, open, why.message);
            timer_arm(queue->scheduler, RETRY_USEC);
            continue;
        }
        bool drive_failed = decision == DECISION_HUNG && open->spec.type == JOB_TYPE_CHECK;
        if (decision == DECISION_START)
            attempt_start(queue, open);
        else
            queue_settle(queue, open,
                         (Outcome){.state = JOB_FAILED,
                                   .message = why.message,
                                   .drive_failed = drive_failed});
        return;
    }
}

/* Whether a job is running, or a change of one is being stored. */
static bool is_occupied(const Queue *queue) {
    const OpenJob *open;
    TAILQ_FOREACH(open, &queue->jobs, link)
        if (open->attempt || open->saving)
            return true;
    return false;
}

static uint64_t linger_left_usec(const Queue *queue) {
    uint64_t usec = 0;
    const Attempt *attempt;
    TAILQ_FOREACH(attempt, &queue->attempts, link)
        if (!attempt->open)
            usec = MAX(usec, less_by(attempt->ended_usec + LINGER_USEC, now_usec()));
    return usec;
}

void schedule(Queue *queue) {
    const StoredHoldList *holds = holds_list(&queue->holds);
    uint64_t linger_usec = linger_left_usec(queue);
    if (holds->n == 0 && linger_usec == 0 && !is_occupied(queue)) {
        start_next(queue);
        return;
    }

    const char *why =
        holds->n > 0 ? PATH("held by %s", holds->items[0].name) : "waiting for its turn";
    OpenJob *open;
    TAILQ_FOREACH(open, &queue->jobs, link) {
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
