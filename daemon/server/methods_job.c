/* Methods that queue, watch, cancel and hold jobs. */
#include "base/files.h"
#include "daemon/server/methods.h"

/* The spec borrows from the request. */
static int make_sweep_spec(const Call *call, const SweepRequest *request, JobSpec *ret,
                           Error *error) {
    JobSpec spec = {
        .type = JOB_TYPE_SWEEP,
        .caller = *call->caller,
        .paths = request->paths,
        .inputs = request->inputs,
        .time_usec = request->time_usec,
        .max_write_bytes = request->max_write_bytes,
        .exhaustive = request->exhaustive,
        .grid = request->grid,
        .unless_held = request->unless_held,
    };
    TEXT_SET(spec.label, request->label);
    int r = sweep_request_workload(request, &spec.workload, error);
    if (r < 0)
        return r;
    bool runs_in_client = workload_runs_in_client(&spec.workload);
    if (runs_in_client)
        job_set_owner(&spec.workload.job, call->caller->uid);
    /* Grids, sustained runs and whole programs have larger defaults of their own. */
    if (!runs_in_client && !spec.exhaustive && grid_size(&spec.grid) == 0 &&
        spec.workload.mode != MODE_SUSTAINED) {
        Budget configured = call->service->config.budget;
        spec.time_usec = spec.time_usec ?: configured.time_usec;
        spec.max_write_bytes = spec.max_write_bytes ?: configured.max_write_bytes;
    }
    *ret = spec;
    return 0;
}

static int plan_sweep(Call *call, Error *error) {
    PlanReply *reply = call->out;
    JobSpec spec;
    int r = make_sweep_spec(call, call->in, &spec, error);
    if (r < 0)
        return r;
    return call_plan(call, &spec, &reply->plan, error);
}

/* Says where the result will not be the answer, or not the one that a configured mount needs. */
static int add_notes(const Call *call, const JobSpec *spec, const Location *location,
                     StringList *notes) {
    const Registry *registry = &call->service->registry;
    FOR_EACH_LINKED(entry, &registry->entries) {
        if (!entry->config || !entry_is_on(entry, location->device.id))
            continue;
        Choice choice = {.section = registry_section(registry, entry->config)};
        const Section *section = &choice.section;

        if (section_wants_other(section, &spec->workload) &&
            string_list_add(notes, OTHER_WORKLOAD_TEXT(section, &spec->workload, false)) < 0)
            return -ENOMEM;
        const char *note =
            PATH("[mount %s] is configured for another %s, so it keeps its answer; to ask for this "
                 "one, name its folder %s as for this sweep",
                 section->name, consumer_of(&spec->workload)->program, location->program.folder);
        if (!choice_takes_program(&choice, &spec->workload, &location->program) &&
            string_list_add(notes, note) < 0)
            return -ENOMEM;
    }
    /* A pin hides the result from a query that names no more than the consumer, or the job. */
    Choice plain = {.query.workload.job = spec->workload.job};
    TEXT_SET(plain.query.workload.consumer, spec->workload.consumer);
    plain.query.workload.ranks = spec->workload.job.digest[0] ? spec->workload.ranks : 0;
    plain.query.inputs = spec->inputs;
    registry_choose(registry, &(Facts){.device = location->device}, &plain);
    if (!plain.best || !plain.best->pinned)
        return 0;
    return string_list_add(
        notes, PATH("run %ju is pinned, and stays the answer for %s; see tunectl pin --clear",
                    (uintmax_t)plain.best->run, location->path));
}

static int describe_section_job(Call *call, const SweepRequest *request, Error *error) {
    const MountConfig *config = config_find_mount(&call->service->config, request->section);
    if (!config || !section_reads_files(config))
        return fail(error, ENOENT,
                    "there is no [mount %s] that names a job's files in the configuration",
                    request->section);
    return call_describe_job(call, config, &request->inputs, error);
}

static int sweep(Call *call, Error *error) {
    const SweepRequest *request = call->in;
    SweepReply *reply = call->out;
    SCOPED(Plan) planned = {0};
    JobSpec spec;
    int r = make_sweep_spec(call, request, &spec, error);
    if (r == 0)
        r = call_plan(call, &spec, &planned, error);
    if (r == 0 && request->section)
        r = describe_section_job(call, request, error);
    FOR_EACH(location, call->locations)
        if (r == 0 && add_notes(call, &spec, location, &reply->notes) < 0)
            r = fail_memory(error);
    if (r == 0)
        r = call_submit(call, &spec, &reply->job, error);
    reply->joined = r > 0;
    return MIN(r, 0);
}

static bool is_callers(const Call *call, const Job *job) {
    return job->uid == call->caller->uid || call_is_from_owner(call);
}

/* Other users learn of registered paths only, and a message may name the path. */
static void redact(const Call *call, Job *job) {
    if (is_callers(call, job))
        return;
    size_t kept = 0;
    FOR_EACH(path, job->paths) {
        if (registry_find(&call->service->registry, *path))
            job->paths.items[kept++] = *path;
        else
            free(*path);
    }
    if (kept < job->paths.n)
        free(TAKE(job->message));
    job->paths.n = kept;
}

static void read_job(Store *store, Reading *reading) {
    const JobParameter *parameter = reading->in;
    JobReply *reply = reading->out;
    store_get_job(store, parameter->job, &reply->job);
}

static int finish_job(Call *call, Error *error) {
    (void)error;
    JobReply *reply = call->out;
    redact(call, &reply->job);
    return 0;
}

static int get_job(Call *call, Error *error) {
    const JobParameter *parameter = call->in;
    JobReply *reply = call->out;
    const Job *job = jobs_find(&call->service->jobs, parameter->job);
    if (!job)
        return call_read_store(call, "");
    if (schema_copy(&Job_schema, job, &reply->job) < 0)
        return fail_memory(error);
    return finish_job(call, error);
}

static int watch_job(Call *call, Error *error) {
    const JobReply *reply = call->out;
    int r = get_job(call, error);
    if (r < 0)
        return r;
    return job_has_ended(reply->job.state) ? 0 : CALL_CONTINUES;
}

/* Not even root may stand in, as the result is stored as that of the job's user. */
static int check_may_attend(const Call *call, const Job *job, Error *error) {
    if (job->uid != call->caller->uid)
        return fail(error, EPERM, "it is another user's job");
    if (!workload_runs_in_client(&job->workload))
        return fail(error, EINVAL, "job %ju runs its own trials", (uintmax_t)job->id);
    return 0;
}

static int attend_job(Call *call, Error *error) {
    const JobParameter *parameter = call->in;
    const Job *job = jobs_find(&call->service->jobs, parameter->job);
    if (job && !call->attended_job) {
        int r = check_may_attend(call, job, error);
        if (r < 0)
            return r;
        call->attended_job = job->id;
        jobs_attend(&call->service->jobs, job->id);
    }
    return watch_job(call, error);
}

static int finish_trial(Call *call, Error *error) {
    const TrialReply *reply = call->in;
    const Job *job = jobs_find(&call->service->jobs, reply->job);
    if (!job)
        return 0;
    int r = check_may_attend(call, job, error);
    if (r < 0)
        return r;
    return jobs_finish_trial(&call->service->jobs, job->id, &reply->outcome, error);
}

static int check_may_cancel(const Call *call, const Job *job, Error *error) {
    return is_callers(call, job) ? 0 : fail(error, EPERM, "it is another user's job");
}

/* The reply comes from the store, once the job has left the queue. */
static int cancel_job(Call *call, Error *error) {
    const JobParameter *parameter = call->in;
    const Job *job = jobs_find(&call->service->jobs, parameter->job);
    if (!job)
        return call_read_store(call, "");
    int r = check_may_cancel(call, job, error);
    if (r < 0)
        return r;
    call_begin_urgent_change(call);
    jobs_cancel(&call->service->jobs, job->id);
    /* With no write under way, not even this one could be begun. */
    return call_await_writes(call) ?: fail_memory(error);
}

static int finish_cancel(Call *call, Error *error) {
    const JobReply *reply = call->out;
    return check_may_cancel(call, &reply->job, error);
}

static void read_jobs(Store *store, Reading *reading) {
    store_list_jobs(store, *(Page *)reading->in, reading->out);
}

static int finish_jobs(Call *call, Error *error) {
    JobsReply *reply = call->out;
    FOR_EACH(job, reply->jobs) {
        /* Progress and the reason for a wait are only in memory. */
        const Job *live = jobs_find(&call->service->jobs, job->id);
        if (live) {
            Job_clear(job);
            if (schema_copy(&Job_schema, live, job) < 0)
                return fail_memory(error);
        }
        redact(call, job);
    }
    return 0;
}

static int hold(Call *call, Error *error) {
    const HoldRequest *request = call->in;
    Queue *jobs = &call->service->jobs;
    if (!request->name[0])
        return fail(error, EINVAL, "a hold needs a name");
    call_begin_urgent_change(call);
    int r = jobs_hold(jobs, request, error);
    if (r < 0)
        return r;
    return holds_describe(&jobs->holds, call->out, error);
}

static int release(Call *call, Error *error) {
    const ReleaseRequest *request = call->in;
    HoldsReply *reply = call->out;
    Queue *jobs = &call->service->jobs;
    if (request->all == (request->name[0] != '\0'))
        return fail(error, EINVAL, "a release needs either a name or all");
    call_begin_urgent_change(call);
    int r = holds_release(&jobs->holds, request->name, &reply->released, error);
    if (r < 0)
        return r;
    queue_schedule_soon(jobs);
    return holds_describe(&jobs->holds, reply, error);
}

const Method job_methods[] = {
    METHOD(Sweep, .access = ACCESS_OPERATOR, .run = sweep),
    METHOD(PlanSweep, .run = plan_sweep),
    METHOD(GetJob, .after_files = true, .run = get_job, .read = read_job, .finish = finish_job),
    METHOD(WatchJob, .streams = true, .after_files = true, .run = watch_job, .read = read_job,
           .finish = finish_job),
    METHOD(AttendJob, .streams = true, .after_files = true, .run = attend_job, .read = read_job,
           .finish = finish_job),
    METHOD(FinishTrial, .access = ACCESS_OPERATOR, .run = finish_trial),
    METHOD(CancelJob, .access = ACCESS_OPERATOR, .run = cancel_job, .read = read_job,
           .finish = finish_cancel),
    METHOD(ListJobs, .run = call_only_read, .read = read_jobs, .finish = finish_jobs),
    METHOD(Hold, .access = ACCESS_OPERATOR, .run = hold),
    METHOD(Release, .access = ACCESS_OPERATOR, .run = release),
    {0},
};
