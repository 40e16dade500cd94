/* Methods that queue benchmarks, comparisons and checks, and read what they found. */
#include "base/files.h"
#include "base/units.h"
#include "daemon/server/methods.h"

static int bench(Call *call, Error *error) {
    const BenchRequest *request = call->in;
    BenchReply *reply = call->out;
    if (!request->dry_run && !call_is_from_operator(call))
        return fail(error, EPERM, "only a dry run is open to anyone");
    Workload workload;
    int r = bench_request_workload(request, &workload, error);
    if (r < 0)
        return r;

    JobSpec spec = {
        .type = streq(request->kind, KIND_COMPARE) ? JOB_TYPE_COMPARE : JOB_TYPE_BENCH,
        .caller = *call->caller,
        .paths = request->paths,
        .workload = workload,
        .inputs = request->inputs,
        .time_usec = request->time_usec,
        .max_write_bytes = request->max_write_bytes,
        .options = request->options,
        .sides = request->sides,
    };
    TEXT_SET(spec.label, request->label);
    if (spec.type == JOB_TYPE_BENCH)
        TEXT_SET(spec.bench, request->kind);
    r = call_plan(call, &spec, &reply->plan, error);
    if (r < 0 || request->dry_run)
        return r;
    r = call_submit(call, &spec, &reply->job, error);
    reply->joined = r > 0;
    return MIN(r, 0);
}

/* `n_jobs` share the request's timeout, which runs from the start of the call. */
static void apply_request(const Call *call, const CheckRequest *request, size_t n_jobs,
                          JobSpec *spec) {
    spec->accept = request->accept;
    TEXT_SET(spec->label, request->label);
    if (!request->timeout_usec)
        return;
    spec->unless_held = true;
    spec->timeout_usec = MAX(less_by(request->timeout_usec, now_usec() - call->begun_usec), 1);
    check_fit_time(spec, deadline_budget_usec(request->timeout_usec, n_jobs));
}

/* A check with a long set-up cannot be cut short. */
static bool fits_timeout(const CheckRequest *request, size_t n_jobs, const Result *result) {
    return !request->timeout_usec || consumer_of(&result->workload)->check_usec <=
                                         deadline_budget_usec(request->timeout_usec, n_jobs);
}

/* A job has its caller's rights, so it must not run a program that only another user's sweep named.
 */
static bool may_run_program(const Choice *choice, const Result *result) {
    const char *folder = result_named_folder(result);
    return !folder[0] || streq(folder, choice->query.inputs.program_folder) ||
           streq(folder, choice->section.inputs.program_folder);
}

/* Queues nothing for a mount with no result of its own, or whose check would take too long. */
static int check_entry(Call *call, Entry *entry, const CheckRequest *request, CheckReply *reply,
                       Error *error) {
    if (entry->state != ENTRY_PRESENT)
        return 0;
    Choice choice = {.query.job_scope = JOB_SCOPE_ANY,
                     .takes_other_knobs = true,
                     .section = registry_section(entry->registry, entry->config)};
    registry_choose(entry->registry,
                    entry_facts(entry, connection_not_before_usec(call->connection)), &choice);
    if (!choice.best || choice.best->workload.mode == MODE_TOGETHER ||
        !fits_timeout(request, call->service->config.mounts.n, choice.best) ||
        !may_run_program(&choice, choice.best))
        return 0;

    JobSpec spec;
    int r = check_make_spec(choice.best, false, &spec, error);
    if (r < 0)
        return r;
    apply_request(call, request, call->service->config.mounts.n, &spec);
    Job *job = LIST_APPEND(reply->jobs);
    if (!job)
        return fail_memory(error);
    return call_submit_unattended(call, &spec, entry, job, error);
}

static int check_configured(Call *call, const CheckRequest *request, CheckReply *reply,
                            Error *error) {
    Registry *registry = &call->service->registry;
    if (registry_is_locating(registry))
        return CALL_WAIT;
    FOR_EACH_LINKED(entry, &registry->entries) {
        if (!entry->config)
            continue;
        int r = check_entry(call, entry, request, reply, error);
        if (r < 0)
            return r;
    }
    if (reply->jobs.n == 0)
        return fail(error, ENODATA,
                    "no configured mount has a result to check; name a directory, or run tunectl "
                    "autotune");
    return 0;
}

/* A registered directory is not inspected first. Whatever is wrong with it then fails the job, and
 * so becomes the drive's verdict. */
static int locate_checked(Call *call, char *path, Error *error) {
    const Entry *entry = registry_find(&call->service->registry, path);
    if (!entry && path[0] != '/')
        return fail(error, ENOENT, "no mount is named %s; see tunectl mounts", path);
    if (entry && entry->state == ENTRY_LOCATING)
        return CALL_WAIT;
    if (!entry || entry->state != ENTRY_PRESENT || call->lookup || call->locations.n > 0)
        return call_inspect(call, entry ? entry->path : path, error);
    Location *location = LIST_APPEND(call->locations);
    if (!location || schema_copy(&Location_schema, &entry->location, location) < 0)
        return fail_memory(error);
    return 0;
}

static int find_in_export(const CheckRequest *request, const Target *target, Choice choice,
                          Result *ret, Reference *ret_against, Error *error) {
    const Export *export = &request->against;
    int r = peer_result_choose(export, &target->facts.device, PEER_FOR_CHECK, &choice, error);
    if (r < 0)
        return fail(error, r, "cannot check %s: %s", request->path, error->message);

    const Result *result = choice.best;
    const Device *theirs = &result->device;
    const char *kind = device_kind_differs(theirs, &target->facts.device)
                           ? PATH(" (%s, %s)", theirs->layout, SIZE_TEXT(theirs->size_bytes))
                           : "";
    *ret_against = reference_of(result, PATH("host %s%s", export->host, kind));
    return schema_copy(&Result_schema, result, ret) < 0 ? fail_memory(error) : 0;
}

static int check_export(const CheckRequest *request, Error *error) {
    if (!request->path)
        return fail(error, EINVAL, "--against needs a directory, or a mount's name");
    if (request->accept)
        return fail(error, EINVAL, "--against does not go with --accept");
    return export_check(&request->against, error);
}

static int find_checked(Call *call, const CheckRequest *request, Result *ret,
                        Reference *ret_against, Error *error) {
    int r = locate_checked(call, request->path, error);
    if (r < 0)
        return r;
    const Location *location = call->locations.items;
    Target target;
    r = call_find_target(call, location->path, location->device_number, &target, error);
    if (r < 0)
        return r;
    const Registry *registry = &call->service->registry;
    Query query = {.path = location->path,
                   .workload = request->workload,
                   .job_scope = JOB_SCOPE_ANY,
                   .inputs = request->inputs};
    Choice choice = {.query = query,
                     .takes_other_knobs = true,
                     .section = registry_section(registry, target.config)};
    /* Another user's setting must not reach the caller's program, nor the check their history. */
    Workload asked = workload_from_options(&query.workload);
    if (workload_runs_in_client(&asked)) {
        uint32_t named = 0;
        if (job_find_owner(&asked.job, &named) && named != call->caller->uid)
            return fail(error, EINVAL, "only uid %u can check what it has tuned", named);
        job_set_owner(&choice.query.workload.job, call->caller->uid);
        choice.query.job_scope = JOB_SCOPE_ASKED;
    }
    if (request->against.version)
        r = find_in_export(request, &target, choice, ret, ret_against, error);
    else
        r = registry_answer(registry, &target.facts, choice, ret, error);
    if (r < 0 || may_run_program(&choice, ret))
        return r;
    return fail(error, EINVAL,
                "checking run %ju would run the programs in %s; if you trust them, name that "
                "folder as its sweep did",
                (uintmax_t)ret->run, result_named_folder(ret));
}

static int check(Call *call, Error *error) {
    const CheckRequest *request = call->in;
    CheckReply *reply = call->out;
    int r = request->against.version ? check_export(request, error) : 0;
    if (r == 0 && request->timeout_usec)
        r = jobs_check_not_held(&call->service->jobs, error);
    if (r < 0)
        return r;
    if (!request->path)
        return check_configured(call, request, reply, error);

    SCOPED(Result) found = {0};
    JobSpec spec;
    Reference against = {0};
    r = find_checked(call, request, &found, &against, error);
    if (r == 0)
        r = check_make_spec(&found, request->workload.mode == MODE_SUSTAINED, &spec, error);
    if (r < 0)
        return r;
    const Consumer *consumer = consumer_of(&found.workload);
    if (!fits_timeout(request, 1, &found))
        return fail(error, EBUSY,
                    "a check for %s takes %s, which --timeout does not leave; raise it",
                    consumer->program, DURATION_TEXT(consumer->check_usec));
    spec.caller = *call->caller;
    spec.against = against;
    apply_request(call, request, 1, &spec);

    Job *job = LIST_APPEND(reply->jobs);
    if (!job)
        return fail_memory(error);
    r = call_submit(call, &spec, job, error);
    reply->joined = r > 0;
    return MIN(r, 0);
}

static int get_study(Call *call, Error *error) {
    const StudyQuery *query = call->in;
    Study *study = &((StudyReply *)call->out)->study;
    Target target;
    int r = call_find_target(call, query->path, query->device_number, &target, error);
    if (r < 0)
        return r;
    const DeviceResults *results = registry_results(&call->service->registry, &target.facts);
    const Study *stored = device_find_study(results, query->kind);
    if (!stored && streq(query->kind, KIND_CHECK))
        return fail(error, ENODATA, "%s has not been checked yet; run tunectl check", query->path);
    if (!stored)
        return fail(error, ENODATA,
                    "no %s result for %s yet; run tunectl bench %s on a directory there",
                    query->kind, query->path, query->kind);
    if (schema_copy(&Study_schema, stored, study) < 0)
        return fail_memory(error);

    /* Limits are exported, so a burst must not pass for the rate that the drive can keep up. */
    if (streq(study->kind, KIND_LIMITS) && !study->sustained.direction)
        study->sustained = results->sustained;
    TEXT_SET(study->device.id, target.facts.device.id);
    if (target.facts.device.name[0])
        TEXT_SET(study->device.name, target.facts.device.name);
    return 0;
}

const Method study_methods[] = {
    METHOD(Bench, .changes = true, .run = bench),
    METHOD(Check, .access = ACCESS_OPERATOR, .run = check),
    METHOD(GetStudy, .run = get_study),
    {0},
};
