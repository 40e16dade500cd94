#include "daemon/jobs/jobs.h"

#include "base/text.h"
#include "daemon/common/loop.h"
#include "daemon/jobs/attempt.h"
#include "daemon/jobs/deadlines.h"
#include "daemon/jobs/schedule.h"

static OpenJob *find_open(const Queue *queue, uint64_t id) {
    OpenJob *open;
    TAILQ_FOREACH(open, &queue->jobs, link)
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
    const OpenJob *other;
    TAILQ_FOREACH(other, &queue->jobs, link) {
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
    const OpenJob *open;
    TAILQ_FOREACH(open, &queue->jobs, link) {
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
    /* A job with a timeout has a deadline of its own, so it joins no other. */
    const OpenJob *equal = asked->timeout_usec ? NULL : find_equal(queue, open);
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

const Job *jobs_find(const Queue *queue, uint64_t id) {
    const OpenJob *open = find_open(queue, id);
    return open ? &open->job : NULL;
}

const Job *jobs_find_for_path(const Queue *queue, const char *path) {
    const OpenJob *open;
    TAILQ_FOREACH(open, &queue->jobs, link)
        if (!job_has_ended(open->job.state) && string_list_has(&open->job.paths, path))
            return &open->job;
    return NULL;
}

uint32_t jobs_count_queued(const Queue *queue) {
    uint32_t n = 0;
    const OpenJob *open;
    TAILQ_FOREACH(open, &queue->jobs, link)
        n += open->job.state == JOB_QUEUED;
    return n;
}

uint64_t jobs_running_id(const Queue *queue) {
    const OpenJob *open;
    TAILQ_FOREACH(open, &queue->jobs, link)
        if (open->job.state == JOB_RUNNING)
            return open->job.id;
    return 0;
}

static void put_back_running(Queue *queue, const char *why) {
    OpenJob *open = find_open(queue, jobs_running_id(queue));
    if (open && open->attempt)
        attempt_put_back(open->attempt, why);
}

int jobs_hold(Queue *queue, const HoldRequest *request, Error *error) {
    int r = holds_add(&queue->holds, request, queue->config->limits.holds, error);
    if (r < 0)
        return r;
    /* Marked now, since the hold may be gone again before the scheduler can cancel them. */
    OpenJob *open;
    TAILQ_FOREACH(open, &queue->jobs, link)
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

static int take_up(void *userdata, Job *job, JobSpec *spec, Error *error) {
    Queue *queue = userdata;
    if (!spec->type || spec->device_ids.n == 0)
        return fail(error, EIO, "cannot take up job %ju: its stored spec is incomplete",
                    (uintmax_t)job->id);
    OpenJob *open = calloc(1, sizeof *open);
    if (!open)
        return fail_memory(error);
    open->job = *job;
    open->job.state = JOB_QUEUED;
    open->spec = *spec;
    TEXT_SET(open->device.id, open->spec.device_ids.items[0]);
    *job = (Job){0};
    *spec = (JobSpec){0};
    TAILQ_INSERT_TAIL(&queue->jobs, open, link);
    return 0;
}

static void on_schedule(evutil_socket_t fd, short what, void *userdata) {
    (void)fd, (void)what;
    deadlines_enforce(userdata);
    schedule(userdata);
}

DEFINE_CLEANUP(Queue *, jobs_free)

int jobs_new(struct event_base *base, const Config *config, StoreThread *store,
             struct event *job_changed, struct event *hold_changed, Queue **ret, Error *error) {
    CLEANUP(jobs_freep) Queue *queue = malloc(sizeof *queue);
    if (!queue)
        return fail_memory(error);
    *queue = (Queue){.base = base, .config = config, .store = store, .job_changed = job_changed};
    TAILQ_INIT(&queue->jobs);
    TAILQ_INIT(&queue->attempts);
    queue->scheduler = evtimer_new(base, on_schedule, queue);
    queue->deadline_timer = evtimer_new(base, on_schedule, queue);
    if (!queue->scheduler || !queue->deadline_timer)
        return fail_memory(error);

    int r = holds_init(&queue->holds, store, queue->scheduler, hold_changed, error);
    if (r == 0)
        r = store_last_job_id(store->store, &queue->last_id, error);
    if (r == 0)
        r = store_each_open_job(store->store, take_up, queue, error);
    if (r < 0)
        return r;
    queue_schedule_soon(queue);
    *ret = TAKE(queue);
    return 0;
}

void jobs_free(Queue *queue) {
    if (!queue)
        return;
    queue->stopping = true;
    put_back_running(queue, "the daemon stopped");
    attempts_abandon(queue);
    thread_drain(queue->store->thread);
    while (!TAILQ_EMPTY(&queue->jobs)) {
        OpenJob *open = TAILQ_FIRST(&queue->jobs);
        TAILQ_REMOVE(&queue->jobs, open, link);
        open_job_free(open);
    }
    event_release(queue->scheduler);
    event_release(queue->deadline_timer);
    holds_done(&queue->holds);
    free(queue);
}
