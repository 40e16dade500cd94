/* One run of a job's worker, from its start to the storing of what it found. */
#include "base/units.h"
#include "daemon/jobs/check.h"
#include "daemon/jobs/queue.h"
#include "daemon/jobs/results.h"
#include "daemon/worker/runner/plan.h"

/* A killed worker gets this long to go before it counts as hung. */
#define LINGER_USEC (3 * SEC)
#define DAILY_SWEEPS 8
/* Until the worker tells its time budget. */
#define SET_UP_USEC (20 * SEC)

struct Attempt {
    Jobs *jobs;
    TAILQ_ENTRY(Attempt) link;
    Ticket *ticket; /* NULL once only the process is left. */
    Process *process;
    uint64_t ended_usec;
    StringList device_ids;
    TrialList trials;
    uint64_t charged_bytes, written_bytes;
    Run if_drive_fails; /* The failed check that is then stored. Zeros if the drive has no answer.
                         */
};

static void attempt_free(Attempt *attempt) {
    string_list_clear(&attempt->device_ids);
    free(attempt->trials.items);
    free(attempt);
}
DEFINE_CLEANUP(Attempt *, attempt_free)

/* The trials, and a refund of what was charged but not written. */
static JobUpdate leavings(const Attempt *attempt, bool complete) {
    JobUpdate update = {.trials = attempt->trials};
    if (attempt->charged_bytes && complete) {
        update.charged_device = attempt->device_ids.items[0];
        update.charged_bytes = (int64_t)attempt->written_bytes - (int64_t)attempt->charged_bytes;
    }
    return update;
}

static Ticket *detach(Attempt *attempt) {
    attempt->ticket->attempt = NULL;
    attempt->ended_usec = now_usec();
    return TAKE(attempt->ticket);
}

int attempt_stop(Attempt *attempt, JobState state, const char *message, Error *error) {
    process_kill(attempt->process);
    Ticket *ticket = detach(attempt);
    /* Trials that it had not reported yet stay charged: a second's worth covers them. */
    attempt->written_bytes +=
        attempt->written_bytes / MAX(ticket->job.progress.elapsed_usec / SEC, 1);
    int r =
        ticket_advance(attempt->jobs, ticket, state, message,
                       leavings(attempt, attempt->written_bytes < attempt->charged_bytes), error);
    if (r < 0)
        ticket_fail(attempt->jobs, ticket, error->message, (JobUpdate){0});
    return r;
}

static void settle(Attempt *attempt, JobState state, const char *message, JobUpdate update) {
    Ticket *ticket = detach(attempt);
    Error error;
    if (state == JOB_FAILED)
        ticket_fail(attempt->jobs, ticket, message, update);
    else if (ticket_advance(attempt->jobs, ticket, state, message, update, &error) < 0)
        ticket_fail(attempt->jobs, ticket, error.message, (JobUpdate){0});
}

/* A drive that cannot be measured gets the worst verdict, rather than keeping its last. */
static void settle_drive_failure(Attempt *attempt, const char *why, JobUpdate update) {
    if (run_is_study(&attempt->if_drive_fails)) {
        check_set_failure(&attempt->if_drive_fails, why);
        update.runs = (RunList){.items = &attempt->if_drive_fails, .n = 1};
    }
    settle(attempt, JOB_FAILED, why, update);
}

static void on_lost(void *userdata, int code, const char *why) {
    Attempt *attempt = userdata;
    JobUpdate update = leavings(attempt, false);
    if (code == -ETIMEDOUT)
        settle_drive_failure(attempt, why, update);
    else
        settle(attempt, code == -ECHILD ? JOB_QUEUED : JOB_FAILED, why, update);
}

static void keep_trials(Attempt *attempt, const TrialList *trials) {
    FOR_EACH(trial, *trials) {
        attempt->written_bytes += trial->direction == DIRECTION_WRITE ? trial->bytes : 0;
        Trial *kept = attempt->trials.n < MAX_TRIALS ? LIST_APPEND(attempt->trials) : NULL;
        if (kept)
            *kept = *trial;
    }
}

static void on_report(void *userdata, Report *report) {
    Attempt *attempt = userdata;
    Ticket *ticket = attempt->ticket;
    const JobsContext *context = &attempt->jobs->context;
    keep_trials(attempt, &report->trials);
    JobUpdate update = leavings(attempt, true);
    Error error;

    if (!report_is_last(report)) {
        if (!ticket->job.progress.phase)
            process_allow(attempt->process, MIN(report->progress.remaining_usec, MAX_TIME_USEC) +
                                                context->config->limits.job_grace_usec);
        ticket->job.progress = report->progress;
        event_active(context->job_changed, 0, 0);
    } else if (report->failure == FAILURE_GAVE_WAY || report->failure == FAILURE_UNLIKE) {
        ticket->job.attempts--;
        ticket->unlike |= report->failure == FAILURE_UNLIKE;
        settle(attempt, JOB_QUEUED, report->message, update);
    } else if (report->failure == FAILURE_DRIVE && report->message) {
        settle_drive_failure(attempt, report->message, update);
    } else if (report->failure) {
        settle(attempt, JOB_FAILED, report->message ? report->message : "the worker failed",
               update);
    } else if (!results_are_valid(&ticket->spec, &report->runs)) {
        settle(attempt, JOB_FAILED, "the worker's result does not match its job", update);
    } else if (ticket->spec.type == JOB_TYPE_CHECK &&
               check_conclude(context->store, &ticket->spec, report->runs.items, &error) < 0) {
        settle(attempt, JOB_FAILED, error.message, update);
    } else {
        update.runs = report->runs;
        settle(attempt, JOB_DONE, NULL, update);
    }
}

static void on_gone(void *userdata) {
    Attempt *attempt = userdata;
    TAILQ_REMOVE(&attempt->jobs->attempts, attempt, link);
    schedule_soon(attempt->jobs);
    attempt_free(attempt);
}

static int find_known(Store *store, const Ticket *ticket, Recommendation *ret, Error *error) {
    AUTO_MOUNTS MountTable *table = mounts_read(MOUNTINFO);
    MountEntry *mount = mounts_covering(table, ticket->job.paths.items[0]);
    if (!mount || ticket->unlike || ticket->spec.type != JOB_TYPE_SWEEP ||
        ticket->job.workload.mode != MODE_SEARCH)
        return 0;
    Device device;
    device_describe("/sys", table, mount, &device, &(Counters){0});
    int r = store_find_like(store, &device, &ticket->job.workload, ret, error);
    return r == -ENODATA ? 0 : r;
}

/* What an unattended job may write now. It is charged beforehand, so that a crash cannot hide it.
 */
static int find_allowance(Jobs *jobs, const Ticket *ticket, const Recommendation *earlier,
                          uint64_t *ret, Error *error) {
    uint64_t sweep = MAX(DEFAULT_WRITE_BYTES * ticket->job.workload.ranks,
                         earlier->write.bytes_per_second),
             charged = 0;
    uint64_t cap = jobs->context.config->daily_write_bytes ? jobs->context.config->daily_write_bytes
                                                           : DAILY_SWEEPS * sweep;
    int r =
        store_charged_today(jobs->context.store, ticket->spec.device_ids.items[0], &charged, error);
    if (r < 0)
        return r;
    uint64_t asked = ticket->spec.max_write_bytes, left = less_by(cap, charged);
    if (left < MAX(MIN(asked ? asked : sweep, cap) / 2, MIN_WRITE_BYTES))
        return fail(error, EDQUOT,
                    "unattended jobs wrote %s to it in the last 24 hours, and the limit is %s "
                    "(daily_write); tunectl sweep is not bound by that",
                    SIZE_TEXT(charged), SIZE_TEXT(cap));
    /* Without a figure of its own the budget grows with the device's speed, so it is capped here.
     */
    *ret = MIN(left, asked                                         ? asked
                     : ticket->job.workload.mode == MODE_SUSTAINED ? left
                                                                   : 2 * sweep);
    return 0;
}

static int start(Jobs *jobs, Ticket *ticket, Error *error) {
    static const ProcessHandlers handlers = {on_report, on_lost, on_gone};
    const JobsContext *context = &jobs->context;
    SCOPED(Recommendation) standing = {0};
    SCOPED(Recommendation) known = {0};
    CLEANUP(attempt_freep) Attempt *attempt = calloc(1, sizeof *attempt);
    if (!attempt)
        return fail_memory(error);
    FOR_EACH(id, ticket->spec.device_ids)
        if (string_list_add(&attempt->device_ids, *id) < 0)
            return fail_memory(error);

    const char *device_id = attempt->device_ids.items[0];
    int r = store_find_answer(context->store, device_id, &ticket->spec.workload, &standing, error);
    if (r == 0 && attempt->device_ids.n == 1)
        r = check_prepare_failure(context->store, &ticket->spec, &attempt->if_drive_fails, error);
    if (r == 0 && ticket->job.unattended && !standing.run)
        r = find_known(context->store, ticket, &known, error);
    if (r == 0 && ticket->job.unattended)
        r = find_allowance(jobs, ticket, standing.run ? &standing : &known, &attempt->charged_bytes,
                           error);
    if (r < 0)
        return r;

    ticket->job.attempts++;
    r = ticket_advance(jobs, ticket, JOB_RUNNING, NULL,
                       (JobUpdate){.charged_device = ticket->job.unattended ? device_id : NULL,
                                   .charged_bytes = (int64_t)attempt->charged_bytes},
                       error);
    if (r < 0)
        return r;

    WorkerRequest request = {
        .task = TASK_RUN_JOB,
        .job = ticket->spec,
        .standing = standing.setting,
        .known = known,
        .reserve_percent = (uint32_t)context->config->limits.reserve_percent,
        .write_cap_bytes = attempt->charged_bytes,
        .idle_bytes_per_second = context->config->idle_bytes_per_second,
    };
    uint64_t timeout_usec = MIN(ticket->spec.time_usec ?: SET_UP_USEC, SET_UP_USEC) +
                            context->config->limits.job_grace_usec;
    r = process_start(context->base, &request, timeout_usec, &handlers, attempt, &attempt->process,
                      error);
    if (r < 0)
        return r;
    attempt->jobs = jobs;
    attempt->ticket = ticket;
    TAILQ_INSERT_TAIL(&jobs->attempts, attempt, link);
    ticket->attempt = TAKE(attempt);
    return 0;
}

void attempt_start(Jobs *jobs, Ticket *ticket) {
    Error error;
    if (start(jobs, ticket, &error) < 0)
        ticket_fail(jobs, ticket, error.message, (JobUpdate){0});
}

uint64_t attempts_block_usec(const Jobs *jobs) {
    uint64_t usec = 0;
    const Attempt *attempt;
    TAILQ_FOREACH(attempt, &jobs->attempts, link)
        usec = MAX(usec, attempt->ticket ? UINT64_MAX
                                         : less_by(attempt->ended_usec + LINGER_USEC, now_usec()));
    return usec;
}

bool attempts_hang_on(const Jobs *jobs, const Ticket *ticket) {
    const Attempt *attempt;
    TAILQ_FOREACH(attempt, &jobs->attempts, link)
        FOR_EACH(id, attempt->device_ids)
            if (string_list_has(&ticket->spec.device_ids, *id))
                return true;
    return false;
}

void attempts_abandon(Jobs *jobs) {
    for (Attempt *attempt = TAILQ_FIRST(&jobs->attempts), *next; attempt; attempt = next) {
        next = TAILQ_NEXT(attempt, link);
        process_abandon(attempt->process);
        attempt_free(attempt);
    }
}
