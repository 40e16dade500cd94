#include "daemon/jobs/deadlines.h"

#include "base/files.h"
#include "base/text.h"

/* How often the device of a waiting job is looked at. */
#define SAMPLE_USEC (250 * MSEC)

/* A busy host may delay a worker by less than this. A longer overrun is the drive's doing. */
#define HOST_DELAY_USEC (3 * SEC)

/* A job starts only if its budget leaves this much, so that an overrun means something. */
static uint64_t margin_usec(const OpenJob *open) {
    return MIN(open->spec.timeout_usec / 4, 2 * HOST_DELAY_USEC);
}

bool deadline_is_too_near(const OpenJob *open) {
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

/* Returns how soon to look at the job again. A change of its state also brings us here. */
static uint64_t review(Queue *queue, OpenJob *open) {
    if (open->saving || job_has_ended(open->job.state))
        return UINT64_MAX;
    if (open->met_hold[0] && !open->attempt) {
        queue_give_up(queue, open, PATH("held by %s", open->met_hold));
        return UINT64_MAX;
    }
    if (!open->spec.timeout_usec)
        return UINT64_MAX;

    uint64_t left_usec = less_by(open->deadline_usec, now_usec());
    if (!open->attempt)
        return review_waiting(queue, open) ? MIN(left_usec, SAMPLE_USEC) : UINT64_MAX;
    if (left_usec > 0)
        return left_usec;
    end_running(open);
    return SAMPLE_USEC;
}

void deadlines_enforce(Queue *queue) {
    const StoredHoldList *holds = holds_list(&queue->holds);
    uint64_t soonest_usec = UINT64_MAX;
    OpenJob *open;
    TAILQ_FOREACH(open, &queue->jobs, link) {
        /* A restart forgets which jobs had met a hold. */
        if (open->spec.unless_held && holds->n > 0 && !open->met_hold[0])
            TEXT_SET(open->met_hold, holds->items[0].name);
        uint64_t next_usec = review(queue, open);
        soonest_usec = MIN(soonest_usec, next_usec);
    }
    if (soonest_usec < UINT64_MAX)
        timer_arm(queue->deadline_timer, soonest_usec);
}
