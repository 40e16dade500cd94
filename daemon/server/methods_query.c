/* Methods that read results and the daemon's state. */
#include "daemon/server/call.h"

static int get_recommendation(Call *call, const void *in, void *out, Error *error) {
    const Query *query = in;
    Facts facts;
    const MountConfig *config = NULL;
    int r = call_find_target(call, query->path, query->device_number, &facts, &config, error);
    return r < 0 ? r
                 : registry_answer(call->service->registry, &facts, config, query,
                                   &((RecommendationReply *)out)->recommendation, error);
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
                                   (Page){query->before, query->limit}, out, error);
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
    };
    return schema_copy(&Status_schema, &status, &((StatusReply *)out)->status) < 0
               ? fail_memory(error)
               : 0;
}

const Method query_methods[] = {
    {"GetRecommendation", &Query_schema, &RecommendationReply_schema, .polled = true,
     .run = get_recommendation},
    {"GetRun", &RunParameters_schema, &RunReply_schema, .run = get_run},
    {"ListRuns", &HistoryQuery_schema, &RunsReply_schema, .run = list_runs},
    {"GetStatus", &Nothing_schema, &StatusReply_schema, .run = get_status},
    {0},
};
