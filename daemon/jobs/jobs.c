/* Jobs coming into the queue and leaving it, and holds. */
#include "base/files.h"
#include "base/text.h"
#include "daemon/common/log.h"
#include "daemon/jobs/queue.h"

static void ticket_free(Ticket *ticket) {
    Job_clear(&ticket->job);
    JobSpec_clear(&ticket->spec);
    free(ticket);
}
DEFINE_CLEANUP(Ticket *, ticket_free)

static Ticket *find_ticket(const Jobs *jobs, uint64_t id) {
    Ticket *ticket;
    TAILQ_FOREACH(ticket, &jobs->tickets, link)
        if (ticket->job.id == id)
            return ticket;
    return NULL;
}

static void announce(Jobs *jobs) {
    event_active(jobs->context.job_changed, 0, 0);
}

void ticket_note(Jobs *jobs, Ticket *ticket, const char *message) {
    if (message && ticket->job.message ? streq(message, ticket->job.message)
                                       : message == ticket->job.message)
        return;
    free(ticket->job.message);
    ticket->job.message = message ? strdup(message) : NULL;
    announce(jobs);
}

int ticket_advance(Jobs *jobs, Ticket *ticket, JobState state, const char *message,
                   JobUpdate update, Error *error) {
    SCOPED(Job) next = {0};
    if (schema_copy(&Job_schema, &ticket->job, &next) < 0)
        return fail_memory(error);
    free(next.message);
    next.message = message ? strdup(message) : NULL;
    next.state = state;
    next.progress = (Progress){0};
    next.ended_at = job_has_ended(state) ? unix_time() : 0;
    update.job = &next;
    update.keep_trials = jobs->context.config->keep_trials;
    int r = store_update_job(jobs->context.store, &update, error);
    if (r < 0)
        return r;

    log_line(state == JOB_FAILED ? LOG_WARNING : LOG_INFO, "job %ju on %s: %s%s%s",
             (uintmax_t)next.id, next.paths.items[0], job_state_names[state], message ? ": " : "",
             message ? message : "");
    if (job_has_ended(state)) {
        TAILQ_REMOVE(&jobs->tickets, ticket, link);
        ticket_free(ticket);
    } else {
        Job_clear(&ticket->job);
        ticket->job = next;
        next = (Job){0};
    }
    if (update.runs.n > 0)
        event_active(jobs->context.answers_changed, 0, 0);
    announce(jobs);
    schedule_soon(jobs);
    return 0;
}

void ticket_fail(Jobs *jobs, Ticket *ticket, const char *cause, JobUpdate update) {
    Error message, error;
    error_format(
        &message, "cannot %s %s: %s", ticket->spec.type == JOB_TYPE_SWEEP ? "sweep" : "measure",
        ticket->job.paths.n == 1 ? ticket->job.paths.items[0] : "these directories together",
        cause);
    if (ticket_advance(jobs, ticket, JOB_FAILED, message.message, update, &error) == 0)
        return;
    /* Its watchers must still hear of it. The stored job is taken up again after a restart. */
    log_line(LOG_ERR, "job %ju: %s; %s", (uintmax_t)ticket->job.id, message.message, error.message);
    ticket->job.state = JOB_FAILED;
    ticket_note(jobs, ticket, message.message);
    schedule_soon(jobs);
}

static int make_ticket(const JobSpec *asked, const Location *locations, Ticket *ticket,
                       Error *error) {
    ticket->job = (Job){.state = JOB_QUEUED,
                        .uid = asked->caller.uid,
                        .unattended = asked->unattended,
                        .workload = asked->workload,
                        .created_at = unix_time()};
    TEXT_SET(ticket->job.kind, job_spec_kind(asked));

    JobSpec spec = *asked;
    spec.paths = (StringList){0};
    if (schema_copy(&JobSpec_schema, &spec, &ticket->spec) < 0)
        return fail_memory(error);
    for (size_t i = 0; i < asked->paths.n; i++)
        if (string_list_add(&ticket->job.paths, locations[i].path) < 0 ||
            string_list_add(&ticket->spec.paths, locations[i].path) < 0 ||
            string_list_add(&ticket->spec.device_ids, locations[i].device.id) < 0)
            return fail_memory(error);
    return 0;
}

static bool same_job(const Ticket *a, const Ticket *b) {
    JobSpec left = a->spec;
    JobSpec right = b->spec;
    left.caller = right.caller = (Credentials){0};
    return a->job.uid == b->job.uid && schema_equal(&JobSpec_schema, &left, &right);
}

int jobs_submit(Jobs *jobs, const JobSpec *asked, const Location *locations, const Job **ret,
                Error *error) {
    const Credentials *caller = &asked->caller;
    CLEANUP(ticket_freep) Ticket *ticket = calloc(1, sizeof *ticket);
    int r = ticket ? make_ticket(asked, locations, ticket, error) : fail_memory(error);
    if (r < 0)
        return r;

    uint64_t all = 0, own = 0;
    Ticket *other;
    TAILQ_FOREACH(other, &jobs->tickets, link) {
        if (job_has_ended(other->job.state))
            continue;
        if (same_job(other, ticket)) {
            *ret = &other->job;
            return 1;
        }
        all++;
        own += other->job.uid == caller->uid;
    }
    const Limits *limits = &jobs->context.config->limits;
    if (all >= limits->queued_jobs)
        return fail(error, EDQUOT, "the queue holds %ju jobs, which is the limit (queued_jobs)",
                    (uintmax_t)all);
    if (own >= limits->queued_jobs_per_user)
        return fail(error, EDQUOT,
                    "uid %u has %ju jobs queued, which is the limit (queued_jobs_per_user)",
                    caller->uid, (uintmax_t)own);

    r = store_add_job(jobs->context.store, &ticket->job, &ticket->spec, error);
    if (r < 0)
        return r;
    TAILQ_INSERT_TAIL(&jobs->tickets, ticket, link);
    *ret = &TAKE(ticket)->job;
    announce(jobs);
    schedule_soon(jobs);
    return 0;
}

int jobs_cancel(Jobs *jobs, uint64_t id, Error *error) {
    Ticket *ticket = find_ticket(jobs, id);
    if (!ticket)
        return 0;
    return ticket->attempt
               ? attempt_stop(ticket->attempt, JOB_CANCELLED, NULL, error)
               : ticket_advance(jobs, ticket, JOB_CANCELLED, NULL, (JobUpdate){0}, error);
}

int jobs_get(Jobs *jobs, uint64_t id, Job *ret, Error *error) {
    const Ticket *ticket = find_ticket(jobs, id);
    if (!ticket)
        return store_get_job(jobs->context.store, id, ret, error);
    return schema_copy(&Job_schema, &ticket->job, ret) < 0 ? fail_memory(error) : 0;
}

const Job *jobs_find_for_path(const Jobs *jobs, const char *path) {
    const Ticket *ticket;
    TAILQ_FOREACH(ticket, &jobs->tickets, link)
        if (!job_has_ended(ticket->job.state) && string_list_has(&ticket->job.paths, path))
            return &ticket->job;
    return NULL;
}

uint32_t jobs_queued(const Jobs *jobs) {
    uint32_t n = 0;
    const Ticket *ticket;
    TAILQ_FOREACH(ticket, &jobs->tickets, link)
        n += ticket->job.state == JOB_QUEUED;
    return n;
}

uint64_t jobs_running(const Jobs *jobs) {
    const Ticket *ticket;
    TAILQ_FOREACH(ticket, &jobs->tickets, link)
        if (ticket->attempt)
            return ticket->job.id;
    return 0;
}

/* Through no fault of the job's, so the attempt does not count. */
static void put_back_running(Jobs *jobs, const char *why) {
    Ticket *ticket = find_ticket(jobs, jobs_running(jobs));
    Error error;
    if (!ticket)
        return;
    ticket->job.attempts--;
    if (attempt_stop(ticket->attempt, JOB_QUEUED, why, &error) < 0)
        log_line(LOG_ERR, "%s", error.message);
}

int jobs_set_hold(Jobs *jobs, const char *name, bool held, Error *error) {
    if (string_list_has(&jobs->holds, name) == held)
        return 0;
    if (held && jobs->holds.n >= jobs->context.config->limits.holds)
        return fail(error, EDQUOT, "there are %zu holds, which is the limit (holds)",
                    jobs->holds.n);
    /* The new list comes first, so that nothing can fail after the commit. */
    CLEANUP(string_list_clear) StringList holds = {0};
    int r = held ? string_list_add(&holds, name) : 0;
    FOR_EACH(other, jobs->holds)
        if (r == 0 && !streq(*other, name))
            r = string_list_add(&holds, *other);
    r = r < 0 ? fail_memory(error)
              : store_set_hold(jobs->context.store, jobs->boot_id, name, held, error);
    if (r < 0)
        return r;
    if (holds.n > 1)
        qsort(holds.items, holds.n, sizeof(char *), compare_strings);
    string_list_clear(&jobs->holds);
    jobs->holds = holds;
    holds = (StringList){0};
    log_line(LOG_INFO, "%s %s", held ? "held by" : "released by", name);
    if (held)
        put_back_running(jobs, "stopped by a hold");
    schedule_soon(jobs);
    return 0;
}

const StringList *jobs_holds(const Jobs *jobs) {
    return &jobs->holds;
}

static int take_up(void *userdata, Job *job, JobSpec *spec, Error *error) {
    Jobs *jobs = userdata;
    if (!spec->type || spec->device_ids.n == 0)
        return fail(error, EIO, "cannot take up job %ju: its stored spec is incomplete",
                    (uintmax_t)job->id);
    Ticket *ticket = calloc(1, sizeof *ticket);
    if (!ticket)
        return fail_memory(error);
    ticket->job = *job;
    ticket->job.state = JOB_QUEUED;
    ticket->spec = *spec;
    *job = (Job){0};
    *spec = (JobSpec){0};
    TAILQ_INSERT_TAIL(&jobs->tickets, ticket, link);
    return 0;
}

DEFINE_CLEANUP(Jobs *, jobs_free)

int jobs_new(JobsContext context, Jobs **ret, Error *error) {
    CLEANUP(jobs_freep) Jobs *jobs = calloc(1, sizeof *jobs);
    if (!jobs)
        return fail_memory(error);
    jobs->context = context;
    TAILQ_INIT(&jobs->tickets);
    TAILQ_INIT(&jobs->attempts);
    if (!(jobs->scheduler = evtimer_new(context.base, schedule_now, jobs)))
        return fail_memory(error);

    file_read_text("/proc/sys/kernel/random/boot_id", jobs->boot_id, sizeof jobs->boot_id);
    int r = store_list_holds(context.store, jobs->boot_id, &jobs->holds, error);
    if (r == 0)
        r = store_each_open_job(context.store, take_up, jobs, error);
    if (r < 0)
        return r;
    schedule_soon(jobs);
    *ret = TAKE(jobs);
    return 0;
}

void jobs_free(Jobs *jobs) {
    if (!jobs)
        return;
    put_back_running(jobs, "the daemon stopped");
    attempts_abandon(jobs);
    for (Ticket *ticket = TAILQ_FIRST(&jobs->tickets), *next; ticket; ticket = next) {
        next = TAILQ_NEXT(ticket, link);
        ticket_free(ticket);
    }
    event_release(jobs->scheduler);
    string_list_clear(&jobs->holds);
    free(jobs);
}
