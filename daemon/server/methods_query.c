/* Methods that read results and the daemon's state. */
#include "daemon/server/call.h"

static int answer_query(Call *call, const Query *query, RecommendationReply *reply, Error *error) {
    Facts facts;
    const MountConfig *config = NULL;
    int r = call_find_target(call, query->path, query->device_number, &facts, &config, error);
    if (r < 0)
        return r;
    return registry_answer(call->service->registry, &facts, config, query, &reply->recommendation,
                           error);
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
    const RunParameters *parameters = in;
    RunReply *reply = out;
    int r = store_get_run(call->service->store, parameters->run, &reply->run, error);
    return r < 0 || !parameters->trials
               ? r
               : store_list_trials(call->service->store, reply->run.job, &reply->trials, error);
}

static int list_runs(Call *call, const void *in, void *out, Error *error) {
    const HistoryQuery *query = in;
    Facts facts;
    const MountConfig *config;
    int r = query->path
                ? call_find_target(call, query->path, query->device_number, &facts, &config, error)
                : 0;
    return r < 0 ? r
                 : store_list_runs(call->service->store, query->path ? facts.device.id : NULL,
                                   query, out, error);
}

static int get_status(Call *call, const void *in, void *out, Error *error) {
    (void)in;
    const Service *service = call->service;
    Status status = {
        .version = AIOTUNE_VERSION,
        .pid = (uint32_t)getpid(),
        .uptime_usec = now_usec() - service->start_usec,
        .state_directory = call_is_from_owner(call) ? (char *)service->state_directory : NULL,
        .schema_version = store_schema_version(),
        .mounts = (uint32_t)service->registry->entries.n,
        .queued_jobs = jobs_queued(service->jobs),
        .connections = server_connections(call->connection->server),
        .running_job = jobs_running(service->jobs),
        .holds = *jobs_holds(service->jobs),
        .group = service->config.group,
    };
    return schema_copy(&Status_schema, &status, &((StatusReply *)out)->status) < 0
               ? fail_memory(error)
               : 0;
}

const Method query_methods[] = {
    {"GetRecommendation", &Query_schema, &RecommendationReply_schema, .polled = true,
     .run = get_recommendation},
    {"GetAnswer", &Query_schema, &RecommendationReply_schema, .run = get_answer},
    {"GetRun", &RunParameters_schema, &RunReply_schema, .run = get_run},
    {"ListRuns", &HistoryQuery_schema, &RunsReply_schema, .run = list_runs},
    {"GetStatus", &Nothing_schema, &StatusReply_schema, .run = get_status},
    {0},
};
