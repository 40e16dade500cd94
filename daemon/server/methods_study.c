/* Methods that queue benchmarks, comparisons and checks, and read what they found. */
#include "base/text.h"
#include "daemon/device/host.h"
#include "daemon/server/call.h"
#include "daemon/worker/lab.h"

#define CHECK_TIME_USEC (5 * SEC)
#define CHECK_WRITE_BYTES GIB

static int plan_bench(Call *call, const Order *order, Plan *ret, Error *error) {
    Workload workload = workload_from_options(&order->request.workload);
    if (!workload.read && !workload.write)
        return fail(error, EINVAL, "--no-read and --no-write together leave nothing to measure");
    int r = call_inspect(call, &order->request.paths, error);
    if (r < 0)
        return r;
    Host host;
    host_read("", &host);
    r = plan_study(&order->request, kind_find(order->study.kind)->needs(&order->study, &workload),
                   call->locations.items, &host,
                   (PlanLimits){(uint32_t)call->service->config.limits.reserve_percent, 0}, ret,
                   error);
    return r < 0 ? fail(error, r, "cannot measure %s: %s", call->locations.items[0].path,
                        error->message)
                 : 0;
}

static int bench(Call *call, const void *in, void *out, Error *error) {
    const BenchRequest *request = in;
    BenchReply *reply = out;
    Order order = {.caller = *call->caller,
                   .request = {request->paths, request->workload, request->time_usec,
                               request->max_write_bytes},
                   .study = {.options = request->options, .sides = request->sides}};
    TEXT_SET(order.study.kind, request->kind);
    if (!request->dry_run && !call_is_from_operator(call))
        return fail(error, EPERM, "only a dry run is open to anyone");
    int r = bench_request_check(request, error);
    if (r == 0)
        r = plan_bench(call, &order, &reply->plan, error);
    if (r < 0 || request->dry_run || (r = call_submit(call, &order, &reply->job, error)) < 0)
        return r;
    reply->joined = r > 0;
    return 0;
}

/* A sweep whose grid is the recommended setting alone. `location` is NULL for the call's own. */
static int submit_check(Call *call, Recommendation *found, const Location *location, bool accept,
                        JobsReply *reply, Error *error) {
    const Workload *w = &found->workload;
    Aio *aio = &found->aio;
    if (w->mode == MODE_TOGETHER)
        return fail(error, ENOTSUP,
                    "%s was tuned together with others, and a check measures one drive; sweep it "
                    "alone first",
                    found->device.name);
    Order order = {
        .caller = location ? (Credentials){0} : *call->caller,
        .request = {.paths.n = 1,
                    .workload = workload_to_options(w),
                    .time_usec = CHECK_TIME_USEC,
                    .max_write_bytes = CHECK_WRITE_BYTES,
                    .grid = {{&aio->block_size, 1},
                             {&aio->queue_depth, 1},
                             {&aio->threads, 1},
                             {&aio->single_submit, 1},
                             {&aio->overlap_events, 1}}},
        .study = {.kind = KIND_CHECK, .checked = *w, .accept = accept},
        .unattended = location,
    };
    order.request.workload.mode = MODE_GRID;
    Job *job = LIST_APPEND(reply->jobs);
    const Job *queued = NULL;
    int r;
    if (!job || !location)
        return !job ? fail_memory(error) : (r = call_submit(call, &order, job, error)) < 0 ? r : 0;
    r = jobs_submit(call->service->jobs, &order, location, &queued, error);
    return r < 0 ? r : schema_copy(&Job_schema, queued, job) < 0 ? fail_memory(error) : 0;
}

static int check_configured(Call *call, bool accept, JobsReply *reply, Error *error) {
    Registry *registry = call->service->registry;
    if (registry_is_locating(registry))
        return CALL_WAIT;
    FOR_EACH(item, registry->entries) {
        SCOPED(Mount) mount = {0};
        int r =
            (*item)->config
                ? entry_describe(*item, connection_not_before_usec(call->connection), &mount, error)
                : 0;
        if (r == 0 && mount.recommendation.run &&
            mount.recommendation.workload.mode != MODE_TOGETHER)
            r = submit_check(call, &mount.recommendation, &(*item)->location, accept, reply, error);
        if (r < 0)
            return r;
    }
    return reply->jobs.n > 0 ? 0
                             : fail(error, ENODATA,
                                    "no configured mount has a result to check; name a directory, "
                                    "or run tunectl autotune");
}

static int check(Call *call, const void *in, void *out, Error *error) {
    const CheckRequest *request = in;
    if (!request->path)
        return check_configured(call, request->accept, out, error);
    int r = call_inspect(call, &(StringList){(char **)&request->path, 1}, error);
    if (r < 0)
        return r;

    const Location *location = call->locations.items;
    const MountConfig *config = NULL;
    SCOPED(Recommendation) found = {0};
    Facts facts;
    r = call_find_target(call, location->path, location->device_number, &facts, &config, error);
    if (r == 0)
        r = registry_answer(call->service->registry, &facts, config,
                            &(Query){location->path, 0, request->workload}, &found, error);
    return r < 0 ? r : submit_check(call, &found, NULL, request->accept, out, error);
}

static int get_study(Call *call, const void *in, void *out, Error *error) {
    const StudyQuery *query = in;
    Study *study = &((StudyReply *)out)->study;
    Facts facts;
    const MountConfig *config;
    int r = call_find_target(call, query->path, query->device_number, &facts, &config, error);
    if (r == 0)
        r = store_find_study(call->service->store, facts.device.id, query->kind, study, error);
    if (r == 0 && !study->run)
        return fail(error, ENODATA,
                    "no %s result for %s yet; run tunectl bench %s on a directory there",
                    query->kind, query->path, query->kind);
    if (r == 0 && facts.device.name[0])
        TEXT_SET(study->device.name, facts.device.name);
    return r;
}

const Method study_methods[] = {
    {"Bench", &BenchRequest_schema, &BenchReply_schema, .run = bench},
    {"Check", &CheckRequest_schema, &JobsReply_schema, ACCESS_OPERATOR, .run = check},
    {"GetStudy", &StudyQuery_schema, &StudyReply_schema, .run = get_study},
    {0},
};
