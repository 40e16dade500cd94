/* Methods that read results and the daemon's state. */
#include "daemon/server/methods.h"

/* A slice of either takes 10 to 20 ms to read and encode, which is how long others wait for it. */
enum { RUNS_IN_A_SLICE = 100, TRIALS_IN_A_SLICE = 1000 };

static int answer_query(Call *call, const Query *query, Error *error) {
    ResultReply *reply = call->out;
    Target target;
    int r = call_find_target(call, query->path, query->device_number, &target, error);
    if (r < 0)
        return r;
    const Registry *registry = &call->service->registry;
    Choice choice = {.query = *query,
                     .section = registry_section(registry, target.config),
                     .asker_uid = call->caller->uid};
    return registry_answer(registry, &target.facts, choice, &reply->result, error);
}

static int get_recommendation(Call *call, Error *error) {
    const Query *query = call->in;
    Workload workload = workload_from_options(&query->workload);
    if (!workload_has_aio(&workload))
        return fail(error, EINVAL, "\"%s\" is no profile with the aio knobs; see GetAnswer",
                    workload.consumer);
    return answer_query(call, query, error);
}

static int get_answer(Call *call, Error *error) {
    const Query *query = call->in;
    Workload workload = workload_from_options(&query->workload);
    if (workload_has_aio(&workload))
        return fail(error, EINVAL,
                    "name a profile with other knobs than aio, or see GetRecommendation");
    call->is_personal = workload_runs_in_client(&workload);
    if (installations_refresh_for_call(&call->service->registry, call->begun_usec))
        return CALL_WAIT;
    return answer_query(call, query, error);
}

static void read_run(Store *store, Reading *reading) {
    const RunParameters *parameters = reading->in;
    RunReply *reply = reading->out;
    if (reading->cursor == 0) {
        Result *found = &reply->run.result;
        store_get_run(store, parameters->run, &reply->run);
        /* So that a finished sweep prints what a query then gets. */
        Sustained sustained = store_find_sustained(store, found->device.id);
        result_use_sustained(found, &sustained);
    }
    if (parameters->trials)
        store_list_trials(store, reply->run.job, TRIALS_IN_A_SLICE, &reading->cursor,
                          &reply->trials);
    reading->more = reply->trials.n == TRIALS_IN_A_SLICE;
}

static int list_runs(Call *call, Error *error) {
    const HistoryQuery *query = call->in;
    if (!query->path)
        return call_read_store(call, "");
    Target target;
    int r = call_find_target(call, query->path, query->device_number, &target, error);
    if (r < 0)
        return r;
    const char *known_id = registry_results(&call->service->registry, &target.facts)->id;
    return call_read_store(call, known_id ?: target.facts.device.id);
}

static void read_runs(Store *store, Reading *reading) {
    const HistoryQuery *query = reading->in;
    RunsReply *reply = reading->out;
    HistoryQuery slice = *query;
    slice.before = reply->next ?: query->before;
    slice.limit = MIN(query->limit - (uint32_t)reading->n_items, RUNS_IN_A_SLICE);
    reply->next = 0;
    store_list_runs(store, reading->device_id, &slice, reply);
    reading->n_items += reply->runs.n;
    reading->more = reply->next && reading->n_items < query->limit;
}

static int get_status(Call *call, Error *error) {
    StatusReply *reply = call->out;
    const Service *service = call->service;
    SCOPED(HoldsReply) held = {0};
    int r = holds_describe(&service->jobs.holds, &held, error);
    if (r < 0)
        return r;
    Status status = {
        .version = AIOTUNE_VERSION,
        .pid = (uint32_t)getpid(),
        .uptime_usec = now_usec() - service->start_usec,
        .state_directory = call_is_from_owner(call) ? (char *)service->state_directory : NULL,
        .schema_version = store_schema_version(),
        .mounts = service->registry.n_entries,
        .queued_jobs = jobs_count_queued(&service->jobs),
        .connections = call->connection->connections->n,
        .running_job = jobs_running_id(&service->jobs),
        .holds = held.holds,
        .hold_times = held.hold_times,
        .group = service->config.group,
    };
    return schema_copy(&Status_schema, &status, &reply->status) < 0 ? fail_memory(error) : 0;
}

const Method query_methods[] = {
    METHOD(GetRecommendation, .polled = true, .run = get_recommendation),
    METHOD(GetAnswer, .polled = true, .run = get_answer),
    METHOD(GetRun, .run = call_only_read, .read = read_run),
    METHOD(ListRuns, .run = list_runs, .read = read_runs),
    METHOD(GetStatus, .run = get_status),
    {0},
};
