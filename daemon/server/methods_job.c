/* Methods that queue, watch, cancel and hold jobs. */
#include "daemon/device/host.h"
#include "daemon/server/call.h"
#include "daemon/worker/job.h"

/* Other users learn of registered paths only, and a message may name the path. */
static void redact(const Call *call, Job *job) {
    if (job->uid == call->caller->uid || call_is_from_owner(call))
        return;
    size_t kept = 0;
    FOR_EACH(path, job->paths) {
        if (registry_find(call->service->registry, *path))
            job->paths.items[kept++] = *path;
        else
            free(*path);
    }
    if (kept < job->paths.n)
        free(TAKE(job->message));
    job->paths.n = kept;
}

/* The spec borrows from the request. */
static int make_sweep_spec(const Call *call, const SweepRequest *request, JobSpec *ret,
                           Error *error) {
    JobSpec spec = {
        .type = JOB_TYPE_SWEEP,
        .caller = *call->caller,
        .paths = request->paths,
        .training = request->training,
        .time_usec = request->time_usec,
        .max_write_bytes = request->max_write_bytes,
        .exhaustive = request->exhaustive,
        .grid = request->grid,
    };
    int r = sweep_request_workload(request, &spec.workload, error);
    if (r < 0)
        return r;
    /* Grids and sustained runs have larger defaults of their own. */
    if (!spec.exhaustive && grid_size(&spec.grid) == 0 && spec.workload.mode != MODE_SUSTAINED) {
        Budget configured = call->service->config.budget;
        spec.time_usec = spec.time_usec ?: configured.time_usec;
        spec.max_write_bytes = spec.max_write_bytes ?: configured.max_write_bytes;
    }
    *ret = spec;
    return 0;
}

int call_inspect(Call *call, const StringList *paths, Error *error) {
    int r = call_look_up(call, TASK_INSPECT, paths->items, paths->n, error);
    if (r < 0)
        return r;
    for (const Location *location = call->locations.items;
         location < call->locations.items + paths->n; location++) {
        r = registry_check_mounted(call->service->registry, location, error);
        if (r < 0)
            return fail(error, r, "cannot use %s: %s", location->path, error->message);
        for (const Location *earlier = call->locations.items; earlier < location; earlier++)
            if (streq(earlier->path, location->path))
                return fail(error, EINVAL,
                            "%s is named twice; for several clients in one directory, use --ranks",
                            location->path);
    }
    return 0;
}

int call_submit(Call *call, const JobSpec *spec, Job *ret, Error *error) {
    int r = 0;
    for (size_t i = 0; r == 0 && i < spec->paths.n; i++)
        r = registry_add(call->service->registry, call->caller, &call->locations.items[i],
                         &(Entry *){NULL}, error);
    const Job *job = NULL;
    if (r == 0)
        r = jobs_submit(call->service->jobs, spec, call->locations.items, &job, error);
    return r >= 0 && schema_copy(&Job_schema, job, ret) < 0 ? fail_memory(error) : r;
}

int call_plan(Call *call, const JobSpec *spec, Plan *ret, Error *error) {
    int r = call_inspect(call, &spec->paths, error);
    if (r < 0)
        return r;
    Host host;
    host_read("", &host);
    CLEANUP(job_plan_clear) JobPlan plan = {0};
    PlanLimits limits = {.reserve_percent = (uint32_t)call->service->config.limits.reserve_percent};
    r = job_plan(spec, call->locations.items, &host, limits, &plan, error);
    if (r < 0)
        return fail(
            error, r, "cannot %s %s: %s", spec->type == JOB_TYPE_SWEEP ? "sweep" : "measure",
            spec->paths.n == 1 ? call->locations.items[0].path : "these directories together",
            error->message);
    *ret = plan.summary;
    plan.summary = (Plan){0};
    return 0;
}

static int plan(Call *call, const void *in, void *out, Error *error) {
    JobSpec spec;
    int r = make_sweep_spec(call, in, &spec, error);
    if (r < 0)
        return r;
    return call_plan(call, &spec, &((PlanReply *)out)->plan, error);
}

static int sweep(Call *call, const void *in, void *out, Error *error) {
    SweepReply *reply = out;
    SCOPED(Plan) planned = {0};
    JobSpec spec;
    int r = make_sweep_spec(call, in, &spec, error);
    if (r == 0)
        r = call_plan(call, &spec, &planned, error);
    if (r == 0)
        r = call_submit(call, &spec, &reply->job, error);
    reply->joined = r > 0;
    return MIN(r, 0);
}

static int get_job(Call *call, const void *in, void *out, Error *error) {
    Job *job = &((JobReply *)out)->job;
    int r = jobs_get(call->service->jobs, ((const JobParameter *)in)->job, job, error);
    if (r == 0)
        redact(call, job);
    return r;
}

static int watch_job(Call *call, const void *in, void *out, Error *error) {
    int r = get_job(call, in, out, error);
    return r < 0 || job_has_ended(((JobReply *)out)->job.state) ? r : CALL_CONTINUES;
}

static int cancel_job(Call *call, const void *in, void *out, Error *error) {
    SCOPED(JobReply) before = {0};
    int r = get_job(call, in, &before, error);
    if (r == 0 && before.job.uid != call->caller->uid && !call_is_from_owner(call))
        r = fail(error, EPERM, "it is another user's job");
    if (r == 0)
        r = jobs_cancel(call->service->jobs, before.job.id, error);
    return r < 0 ? r : get_job(call, in, out, error);
}

static int list_jobs(Call *call, const void *in, void *out, Error *error) {
    JobsReply *reply = out;
    int r = store_list_jobs(call->service->store, *(const Page *)in, reply, error);
    for (size_t i = 0; r == 0 && i < reply->jobs.n; i++) {
        Job *job = &reply->jobs.items[i];
        /* Progress and the reason for a wait are only in memory. */
        if (!job_has_ended(job->state)) {
            uint64_t id = job->id;
            Job_clear(job);
            r = jobs_get(call->service->jobs, id, job, error);
        }
        redact(call, job);
    }
    return r;
}

static int set_hold(Call *call, const HoldParameter *hold, bool held, HoldsReply *reply,
                    Error *error) {
    if (!hold->name[0])
        return fail(error, EINVAL, "a hold needs a name");
    int r = jobs_set_hold(call->service->jobs, hold->name, held, error);
    if (r == 0 &&
        schema_copy(&HoldsReply_schema, &(HoldsReply){*jobs_holds(call->service->jobs)}, reply) < 0)
        r = fail_memory(error);
    return r;
}

static int hold(Call *call, const void *in, void *out, Error *error) {
    return set_hold(call, in, true, out, error);
}

static int release(Call *call, const void *in, void *out, Error *error) {
    return set_hold(call, in, false, out, error);
}

const Method job_methods[] = {
    {"Sweep", &SweepRequest_schema, &SweepReply_schema, ACCESS_OPERATOR, .run = sweep},
    {"PlanSweep", &SweepRequest_schema, &PlanReply_schema, .run = plan},
    {"GetJob", &JobParameter_schema, &JobReply_schema, .run = get_job},
    {"WatchJob", &JobParameter_schema, &JobReply_schema, .streams = true, .run = watch_job},
    {"CancelJob", &JobParameter_schema, &JobReply_schema, ACCESS_OPERATOR, .run = cancel_job},
    {"ListJobs", &Page_schema, &JobsReply_schema, .run = list_jobs},
    {"Hold", &HoldParameter_schema, &HoldsReply_schema, ACCESS_OPERATOR, .run = hold},
    {"Release", &HoldParameter_schema, &HoldsReply_schema, ACCESS_OPERATOR, .run = release},
    {0},
};
