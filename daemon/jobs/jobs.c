#include "daemon/jobs/jobs.h"

static OpenJob *find_open(const Queue *queue, uint64_t id) {
    FOR_EACH_LINKED(open, &queue->jobs)
        if (open->job.id == id)
            return open;
    return NULL;
}

static OpenJob *open_job_new(const JobSpec *asked, const Location *locations) {
    CLEANUP(open_job_freep) OpenJob *open = calloc(1, sizeof *open);
    if (!open)
        return NULL;
    open->job = (Job){.state = JOB_QUEUED,
                      .uid = asked->caller.uid,
                      .unattended = asked->unattended,
                      .workload = asked->workload,
                      .created_at = unix_time()};
    TEXT_SET(open->job.kind, job_spec_kind(asked));
    open->device = locations[0].device;
    open->deadline_usec = now_usec() + asked->timeout_usec;

    JobSpec spec = *asked;
    spec.paths = (StringList){0};
    if (schema_copy(&JobSpec_schema, &spec, &open->spec) < 0)
        return NULL;
    for (size_t i = 0; i < asked->paths.n; i++)
        if (string_list_add(&open->job.paths, locations[i].path) < 0 ||
            string_list_add(&open->spec.paths, locations[i].path) < 0 ||
            string_list_add(&open->spec.device_ids, locations[i].device.id) < 0)
            return NULL;
    return TAKE(open);
}

/* The same user's job that asks for the same, whatever their groups were. NULL if there is none. */
static const OpenJob *find_equal(const Queue *queue, const OpenJob *wanted) {
    FOR_EACH_LINKED(other, &queue->jobs) {
        JobSpec spec = other->spec;
        spec.caller = wanted->spec.caller;
        if (!job_has_ended(other->job.state) && other->job.uid == wanted->job.uid &&
            schema_equal(&JobSpec_schema, &spec, &wanted->spec))
            return other;
    }
    return NULL;
}

static int check_limits(const Queue *queue, uint32_t uid, Error *error) {
    uint64_t all = 0;
    uint64_t own = 0;
    FOR_EACH_LINKED(open, &queue->jobs) {
        if (job_has_ended(open->job.state))
            continue;
        all++;
        own += open->job.uid == uid;
    }
    const Limits *limits = &queue->config->limits;
    if (all >= limits->queued_jobs)
        return fail(error, EDQUOT, "the queue holds %ju jobs, which is the limit (queued_jobs)",
                    (uintmax_t)all);
    if (own >= limits->queued_jobs_per_user)
        return fail(error, EDQUOT,
                    "uid %u has %ju jobs queued, which is the limit (queued_jobs_per_user)", uid,
                    (uintmax_t)own);
    return 0;
}

int jobs_submit(Queue *queue, const JobSpec *asked, const Location *locations, Job *ret,
                Error *error) {
    int r = asked->unless_held ? jobs_check_not_held(queue, error) : 0;
    if (r < 0)
        return r;
    CLEANUP(open_job_freep) OpenJob *open = open_job_new(asked, locations);
    if (!open)
        return fail_memory(error);
    /* A job with a deadline or a client of its own joins no other. */
    bool is_unique = asked->timeout_usec || workload_runs_in_client(&asked->workload);
    const OpenJob *equal = is_unique ? NULL : find_equal(queue, open);
    if (equal)
        return schema_copy(&Job_schema, &equal->job, ret) < 0 ? fail_memory(error) : 1;

    r = check_limits(queue, open->job.uid, error);
    if (r < 0)
        return r;
    r = queue_add(queue, open, error);
    if (r < 0)
        return r;
    const OpenJob *added = TAKE(open);
    return schema_copy(&Job_schema, &added->job, ret) < 0 ? fail_memory(error) : 0;
}

void jobs_cancel(Queue *queue, uint64_t id) {
    OpenJob *open = find_open(queue, id);
    if (!open || open->saving)
        return;
    if (open->attempt)
        attempt_cancel(open->attempt);
    else
        queue_settle(queue, open, (Outcome){.state = JOB_CANCELLED});
}

void jobs_attend(Queue *queue, uint64_t id) {
    OpenJob *open = find_open(queue, id);
    if (!open)
        return;
    open->n_clients++;
    queue_schedule_soon(queue);
}

void jobs_leave(Queue *queue, uint64_t id) {
    OpenJob *open = find_open(queue, id);
    if (!open || queue->stopping)
        return;
    open->n_clients--;
    open->client_due_usec = now_usec();
    queue_schedule_soon(queue);
}

int jobs_finish_trial(Queue *queue, uint64_t id, const TrialOutcome *outcome, Error *error) {
    OpenJob *open = find_open(queue, id);
    if (!open || !open->attempt || !outcome->number ||
        outcome->number != open->job.progress.order.number)
        return 0;
    if (process_send(open->attempt->process, &TrialOutcome_schema, outcome) < 0)
        return fail_memory(error);
    open->job.progress.order = (TrialOrder){0};
    return 0;
}

const Job *jobs_find(const Queue *queue, uint64_t id) {
    const OpenJob *open = find_open(queue, id);
    return open ? &open->job : NULL;
}

const Job *jobs_find_for_path(const Queue *queue, const char *path) {
    FOR_EACH_LINKED(open, &queue->jobs)
        if (!job_has_ended(open->job.state) && string_list_has(&open->job.paths, path))
            return &open->job;
    return NULL;
}

uint32_t jobs_count_queued(const Queue *queue) {
    uint32_t n = 0;
    FOR_EACH_LINKED(open, &queue->jobs)
        n += open->job.state == JOB_QUEUED;
    return n;
}

uint64_t jobs_running_id(const Queue *queue) {
    FOR_EACH_LINKED(open, &queue->jobs)
        if (open->job.state == JOB_RUNNING)
            return open->job.id;
    return 0;
}

static void put_back_running(Queue *queue, const char *why) {
    FOR_EACH_LINKED(open, &queue->jobs)
        if (open->attempt)
            attempt_put_back(open->attempt, why);
}

int jobs_hold(Queue *queue, const HoldRequest *request, Error *error) {
    int r = holds_add(&queue->holds, request, queue->config->limits.holds, error);
    if (r < 0)
        return r;
    /* Marked now, since the hold may be gone again before the scheduler can cancel them. */
    FOR_EACH_LINKED(open, &queue->jobs)
        if (open->spec.unless_held)
            TEXT_SET(open->met_hold, request->name);
    put_back_running(queue, "stopped by a hold");
    queue_schedule_soon(queue);
    return 0;
}

int jobs_check_not_held(const Queue *queue, Error *error) {
    const StoredHoldList *holds = holds_list(&queue->holds);
    if (holds->n == 0)
        return 0;
    return fail(error, EBUSY, "cannot run now: held by %s", holds->items[0].name);
}

static void take_up_open_jobs(Queue *queue, Store *store) {
    Job job = {0};
    JobSpec spec = {0};
    for (uint64_t id = 0; store_next_open_job(store, id, &job, &spec);) {
        id = job.id;
        OpenJob *open = must(calloc(1, sizeof *open));
        open->job = TAKE_STRUCT(job);
        open->job.state = JOB_QUEUED;
        open->spec = TAKE_STRUCT(spec);
        TAILQ_INSERT_TAIL(&queue->jobs, open, link);
        if (open->spec.type && open->spec.device_ids.n > 0)
            TEXT_SET(open->device.id, open->spec.device_ids.items[0]);
        else
            store_fail(store, EIO, "cannot take up job %ju: its stored spec is incomplete",
                       (uintmax_t)id);
    }
}

static void on_schedule(evutil_socket_t fd, short what, void *userdata) {
    (void)fd, (void)what;
    schedule(userdata);
}

int jobs_start(Queue *queue, StoreThread *store, Processes *processes, struct event *job_changed,
               struct event *hold_changed, Error *error) {
    *queue = (Queue){.processes = processes,
                     .config = processes->config,
                     .store = store,
                     .job_changed = job_changed,
                     .scheduler = must_make_timer(processes->base, on_schedule, queue),
                     .deadline_timer = must_make_timer(processes->base, on_schedule, queue),
                     .last_id = store_last_job_id(store->store)};
    TAILQ_INIT(&queue->jobs);
    TAILQ_INIT(&queue->attempts);
    holds_init(&queue->holds, store, queue->scheduler, hold_changed);
    take_up_open_jobs(queue, store->store);
    queue_schedule_soon(queue);
    return store_end(store->store, error);
}

void jobs_stop(Queue *queue) {
    queue->stopping = true;
    put_back_running(queue, "the daemon stopped");
}
