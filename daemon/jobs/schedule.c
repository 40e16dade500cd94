/* Decides which job runs next. */
#include "base/files.h"
#include "base/units.h"
#include "daemon/jobs/queue.h"

#define IDLE_SAMPLE_USEC SEC

void schedule_soon(Jobs *jobs) {
    timer_arm(jobs->scheduler, 0);
}

static int read_device_bytes(const char *path, uint64_t *ret) {
    AUTO_MOUNTS MountTable *table = mounts_read(MOUNTINFO);
    MountEntry *mount = mounts_covering(table, path);
    if (!mount)
        return -ENODATA;
    Device device;
    Counters counters;
    uint64_t bytes[DIRECTION_END];
    device_describe("/sys", table, mount, &device, &counters);
    int r = counters_read("/sys", &counters, bytes);
    if (r == 0)
        *ret = bytes[DIRECTION_READ] + bytes[DIRECTION_WRITE];
    return r;
}

/* Takes a sample each second, and is true once a whole one has passed quietly. */
static bool device_is_idle(const Config *config, Ticket *ticket) {
    uint64_t now = now_usec(), usec = now - ticket->sampled_usec, bytes = 0;
    if (ticket->sampled_usec && usec < IDLE_SAMPLE_USEC)
        return false;
    /* Without counters there is no telling, and the result says so. */
    if (read_device_bytes(ticket->job.paths.items[0], &bytes) < 0)
        return true;
    bool idle = ticket->sampled_usec && usec < 3 * IDLE_SAMPLE_USEC &&
                (double)less_by(bytes, ticket->sampled_bytes) <=
                    (double)config->idle_bytes_per_second * (double)usec / SEC;
    ticket->sampled_usec = idle ? 0 : now;
    ticket->sampled_bytes = bytes;
    return idle;
}

/* A job that has to wait gives up its turn. Returns true if it started, or failed in the attempt.
 */
static bool consider(Jobs *jobs, Ticket *ticket) {
    const Config *config = jobs->context.config;
    if (ticket->job.attempts >= config->limits.attempts) {
        ticket_fail(jobs, ticket,
                    PATH("it was interrupted %u times, which is the limit (attempts)",
                         ticket->job.attempts),
                    (JobUpdate){0});
        return true;
    }
    if (attempts_hang_on(jobs, ticket)) {
        ticket_fail(jobs, ticket,
                    "an earlier job is still stuck on this drive, which seems to be hung",
                    (JobUpdate){0});
        return true;
    }
    if (!ticket->job.unattended) {
        attempt_start(jobs, ticket);
        return true;
    }

    if (!ticket->waiting_since_usec)
        ticket->waiting_since_usec = now_usec();
    if (now_usec() - ticket->waiting_since_usec > config->idle_wait_usec + IDLE_SAMPLE_USEC) {
        ticket_fail(jobs, ticket,
                    PATH("the device stayed busy for %s, which is the limit (idle_wait)",
                         DURATION_TEXT(config->idle_wait_usec)),
                    (JobUpdate){0});
        return true;
    }
    if (device_is_idle(config, ticket)) {
        attempt_start(jobs, ticket);
        return true;
    }
    ticket_note(jobs, ticket, "waiting for the device to be idle");
    timer_arm(jobs->scheduler, IDLE_SAMPLE_USEC / 4);
    return false;
}

void schedule_now(evutil_socket_t fd, short what, void *userdata) {
    (void)fd, (void)what;
    Jobs *jobs = userdata;
    uint64_t blocked_usec = attempts_block_usec(jobs);
    Ticket *ticket;
    TAILQ_FOREACH(ticket, &jobs->tickets, link) {
        if (ticket->job.state != JOB_QUEUED)
            continue;
        if (jobs->holds.n == 0 && blocked_usec == 0) {
            if (consider(jobs, ticket))
                return;
            continue;
        }
        ticket_note(jobs, ticket,
                    jobs->holds.n ? PATH("held by %s", jobs->holds.items[0])
                                  : "waiting for its turn");
        /* Only the wait for its own device counts against a job. */
        if (jobs->holds.n > 0 || ticket->job.attempts == 0)
            ticket->waiting_since_usec = 0;
    }
    if (blocked_usec > 0 && blocked_usec != UINT64_MAX)
        timer_arm(jobs->scheduler, blocked_usec);
}
