/* From a directory's path to a job on it. */
#include "daemon/server/methods.h"

static void on_looked_up(void *userdata, int result, Report *report, const Error *error) {
    Call *call = userdata;
    call->lookup = NULL;
    connection_wake(call->connection);
    if (result < 0)
        call->failed_lookup = (Failed){.code = result, .message = strdup(error->message)};
    else if (report->plan.time_usec)
        call->plan = TAKE_STRUCT(report->plan);
    else
        call->failed_lookup.code = LIST_PUSH(call->locations, TAKE_STRUCT(report->location));
}

/* Starts a worker, unless one is at work or has failed. A failure reads "cannot VERB SUBJECT". */
static int await_worker(Call *call, const WorkerRequest *request, const char *verb,
                        const char *subject, Error *error) {
    if (call->lookup)
        return CALL_WAIT;
    if (call->failed_lookup.code)
        return fail(error, call->failed_lookup.code, "cannot %s %s: %s", verb, subject,
                    call->failed_lookup.message ?: "out of memory");
    int r =
        lookup_start(&call->service->processes, request, on_looked_up, call, &call->lookup, error);
    return r < 0 ? r : CALL_WAIT;
}

static int look_up_for(Call *call, WorkerTask task, const JobSpec *spec, Error *error) {
    if (call->locations.n == spec->paths.n)
        return 0;
    char *path = spec->paths.items[call->locations.n];
    if (path[0] != '/')
        return fail(error, EINVAL, "\"%s\" is not an absolute path", path);
    WorkerRequest request = {.task = task,
                             .caller_pid = (uint32_t)connection_peer_pid(call->connection),
                             .job = {.caller = *call->caller,
                                     .paths = {.items = &path, .n = 1},
                                     .workload = spec->workload}};
    TEXT_SET(request.job.inputs.program_folder, spec->inputs.program_folder);
    TEXT_SET(request.job.inputs.data_directory, spec->inputs.data_directory);
    return await_worker(call, &request, task == TASK_INSPECT ? "use" : "look up", path, error);
}

int call_look_up(Call *call, WorkerTask task, char *path, Error *error) {
    return look_up_for(call, task, &(JobSpec){.paths = {.items = &path, .n = 1}}, error);
}

static int inspect_for(Call *call, const JobSpec *spec, Error *error) {
    int r = look_up_for(call, TASK_INSPECT, spec, error);
    if (r < 0)
        return r;
    FOR_EACH(location, call->locations) {
        r = registry_check_mounted(&call->service->registry, location, error);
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

int call_inspect(Call *call, char *path, Error *error) {
    return inspect_for(call, &(JobSpec){.paths = {.items = &path, .n = 1}}, error);
}

int call_plan(Call *call, const JobSpec *spec, Plan *ret, Error *error) {
    int r = inspect_for(call, spec, error);
    if (r < 0)
        return r;
    if (call->plan.time_usec)
        return schema_copy(&Plan_schema, &call->plan, ret) < 0 ? fail_memory(error) : 0;
    uint32_t reserve_percent = (uint32_t)call->service->config.limits.reserve_percent;
    WorkerRequest request = {.task = TASK_PLAN, .job = *spec, .reserve_percent = reserve_percent};
    const char *subject =
        spec->paths.n == 1 ? call->locations.items[0].path : "these directories together";
    return await_worker(call, &request, job_spec_verb(spec), subject, error);
}

/* Returns 0 once every location is registered and stored. */
static int register_locations(Call *call, Error *error) {
    int r = call_begin_change(call);
    if (r < 0)
        return r;
    FOR_EACH(location, call->locations) {
        r = registry_add(&call->service->registry, call->caller, location, error);
        if (r < 0)
            return r;
    }
    return call_await_writes(call);
}

int call_register(Call *call, char *path, Entry **ret, Error *error) {
    int r = call_inspect(call, path, error);
    if (r == 0)
        r = register_locations(call, error);
    if (r < 0)
        return r;
    *ret = registry_find(&call->service->registry, call->locations.items[0].path);
    return 0;
}

int call_submit(Call *call, const JobSpec *spec, Job *ret, Error *error) {
    int r = register_locations(call, error);
    if (r < 0)
        return r;
    return jobs_submit(&call->service->jobs, spec, call->locations.items, ret, error);
}

int call_submit_unattended(Call *call, const JobSpec *spec, const Entry *entry, Job *ret,
                           Error *error) {
    int r = call_begin_change(call);
    if (r < 0)
        return r;
    JobSpec unattended = *spec;
    unattended.unattended = true;
    unattended.paths.n = 1;
    r = jobs_submit(&call->service->jobs, &unattended, &entry->location, ret, error);
    return MIN(r, 0);
}

int call_describe_job(Call *call, const MountConfig *config, const Inputs *inputs, Error *error) {
    int r = call_begin_change(call);
    if (r == 0)
        r = registry_describe_job(&call->service->registry, config, inputs, error);
    return r < 0 ? r : call_await_writes(call);
}
