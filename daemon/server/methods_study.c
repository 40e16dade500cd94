/* Methods that queue benchmarks, comparisons and checks, and read what they found. */
#include "base/text.h"
#include "daemon/jobs/check.h"
#include "daemon/server/call.h"

static int bench(Call *call, const void *in, void *out, Error *error) {
    const BenchRequest *request = in;
    BenchReply *reply = out;
    if (!request->dry_run && !call_is_from_operator(call))
        return fail(error, EPERM, "only a dry run is open to anyone");
    int r = bench_request_check(request, error);
    if (r < 0)
        return r;

    JobSpec spec = {
        .type = streq(request->kind, KIND_COMPARE) ? JOB_TYPE_COMPARE : JOB_TYPE_BENCH,
        .caller = *call->caller,
        .paths = request->paths,
        .workload = workload_from_options(&request->workload),
        .time_usec = request->time_usec,
        .max_write_bytes = request->max_write_bytes,
        .options = request->options,
        .sides = request->sides,
    };
    if (spec.type == JOB_TYPE_BENCH)
        TEXT_SET(spec.bench, request->kind);
    r = call_plan(call, &spec, &reply->plan, error);
    if (r < 0 || request->dry_run)
        return r;
    r = call_submit(call, &spec, &reply->job, error);
    reply->joined = r > 0;
    return MIN(r, 0);
}

static int submit_unattended_check(Call *call, const Recommendation *found,
                                   const Location *location, bool accept, CheckReply *reply,
                                   Error *error) {
    JobSpec spec;
    int r = check_make_spec(found, false, &spec, error);
    if (r < 0)
        return r;
    spec.unattended = true;
    spec.accept = accept;
    Job *job = LIST_APPEND(reply->jobs);
    if (!job)
        return fail_memory(error);
    const Job *queued = NULL;
    r = jobs_submit(call->service->jobs, &spec, location, &queued, error);
    if (r < 0)
        return r;
    return schema_copy(&Job_schema, queued, job) < 0 ? fail_memory(error) : 0;
}

static int check_configured(Call *call, bool accept, CheckReply *reply, Error *error) {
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
            r = submit_unattended_check(call, &mount.recommendation, &(*item)->location, accept,
                                        reply, error);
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
    JobSpec spec;
    if (r == 0)
        r = check_make_spec(&found, request->workload.mode == MODE_SUSTAINED, &spec, error);
    if (r < 0)
        return r;
    spec.caller = *call->caller;
    spec.accept = request->accept;

    CheckReply *reply = out;
    Job *job = LIST_APPEND(reply->jobs);
    if (!job)
        return fail_memory(error);
    r = call_submit(call, &spec, job, error);
    reply->joined = r > 0;
    return MIN(r, 0);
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
    /* Limits are exported, so a burst must not pass for the rate that the drive can keep up. */
    if (r == 0 && streq(study->kind, KIND_LIMITS) && !study->sustained.direction)
        r = store_find_sustained(call->service->store, facts.device.id, &study->sustained, error);
    if (r == 0 && facts.device.name[0])
        TEXT_SET(study->device.name, facts.device.name);
    return r;
}

const Method study_methods[] = {
    {"Bench", &BenchRequest_schema, &BenchReply_schema, .run = bench},
    {"Check", &CheckRequest_schema, &CheckReply_schema, ACCESS_OPERATOR, .run = check},
    {"GetStudy", &StudyQuery_schema, &StudyReply_schema, .run = get_study},
    {0},
};
