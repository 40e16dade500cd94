/* Methods that read results and the daemon's state. */
#include "daemon/registry/answers.h"
#include "daemon/server/methods.h"
#include "daemon/server/target.h"

static int answer_query(Call *call, const Query *query, RecommendationReply *reply, Error *error) {
    Target target;
    int r = call_find_target(call, query->path, query->device_number, &target, error);
    if (r < 0)
        return r;
    return registry_answer(call->service->registry, &target.facts, target.config, query,
                           &reply->recommendation, error);
}

static int get_recommendation(Call *call, const void *in, void *out, Error *error) {
    const Query *query = in;
    Workload workload = workload_from_options(&query->workload);
    if (!workload_has_aio(&workload))
        return fail(error, EINVAL, "\"%s\" is no profile with the aio knobs; see GetAnswer",
                    workload.profile);
    return answer_query(call, query, out, error);
}

static int get_answer(Call *call, const void *in, void *out, Error *error) {
    const Query *query = in;
    Workload workload = workload_from_options(&query->workload);
    if (workload_has_aio(&workload))
        return fail(error, EINVAL,
                    "name a profile with other knobs than aio, or see GetRecommendation");
    return answer_query(call, query, out, error);
}

static int get_run(Call *call, const void *in, void *out, Error *error) {
    (void)in, (void)out;
    return call_read_store(call, NULL, error);
}

static int read_run(Store *store, const char *device_id, const void *in, void *out, Error *error) {
    (void)device_id;
    const RunParameters *parameters = in;
    RunReply *reply = out;
    int r = store_get_run(store, parameters->run, &reply->run, error);
    if (r < 0 || !parameters->trials)
        return r;
    return store_list_trials(store, reply->run.job, &reply->trials, error);
}

static int list_runs(Call *call, const void *in, void *out, Error *error) {
    (void)out;
    const HistoryQuery *query = in;
    if (!query->path)
        return call_read_store(call, NULL, error);
    Target target;
    int r = call_find_target(call, query->path, query->device_number, &target, error);
    if (r < 0)
        return r;
    return call_read_store(call, target.facts.device.id, error);
}

static int read_runs(Store *store, const char *device_id, const void *in, void *out, Error *error) {
    return store_list_runs(store, device_id, in, out, error);
}

static int get_status(Call *call, const void *in, void *out, Error *error) {
    (void)in;
    StatusReply *reply = out;
    const Service *service = call->service;
    Status status = {
        .version = AIOTUNE_VERSION,
        .pid = (uint32_t)getpid(),
        .uptime_usec = now_usec() - service->start_usec,
        .state_directory = call_is_from_owner(call) ? (char *)service->state_directory : NULL,
        .schema_version = store_schema_version(),
        .mounts = (uint32_t)service->registry->entries.n,
        .queued_jobs = jobs_count_queued(service->jobs),
        .connections = call->connection->connections->n,
        .running_job = jobs_running_id(service->jobs),
        .holds = *holds_list(&service->jobs->holds),
        .group = service->config.group,
    };
    return schema_copy(&Status_schema, &status, &reply->status) < 0 ? fail_memory(error) : 0;
}

const Method query_methods[] = {
    METHOD(GetRecommendation, Query, RecommendationReply, .polled = true,
           .run = get_recommendation),
    METHOD(GetAnswer, Query, RecommendationReply, .polled = true, .run = get_answer),
    METHOD(GetRun, RunParameters, RunReply, .run = get_run, .read = read_run),
    METHOD(ListRuns, HistoryQuery, RunsReply, .run = list_runs, .read = read_runs),
    METHOD(GetStatus, Nothing, StatusReply, .run = get_status),
    {0},
};
