/* Methods on registered and configured directories. */
#include "daemon/registry/describe.h"
#include "daemon/server/directories.h"
#include "daemon/server/methods.h"

static int note_job(const Call *call, const Entry *entry, Mount *mount, Error *error) {
    const Job *job = jobs_find_for_path(call->service->jobs, entry->location.path ?: entry->path);
    if (!job)
        return 0;
    mount->job = job->id;
    mount->job_state = job->state;
    if (!job->message)
        return 0;
    mount->job_message = strdup(job->message);
    return mount->job_message ? 0 : fail_memory(error);
}

static int describe(Call *call, Entry *entry, Mount *ret, Error *error) {
    int r = entry_describe(entry, connection_not_before_usec(call->connection), ret, error);
    if (r < 0)
        return r;
    return note_job(call, entry, ret, error);
}

static int register_path(Call *call, const void *in, void *out, Error *error) {
    const PathParameter *parameter = in;
    MountReply *reply = out;
    Entry *entry = NULL;
    int r = call_register(call, parameter->path, &entry, error);
    if (r < 0)
        return r;
    return describe(call, entry, &reply->mount, error);
}

static int unregister_path(Call *call, const void *in, void *out, Error *error) {
    (void)out;
    const PathParameter *parameter = in;
    Entry *entry = registry_find(call->service->registry, parameter->path);
    if (!entry)
        return fail(error, ENOENT, "%s is not registered; see tunectl mounts", parameter->path);
    if (entry->owner.uid != call->caller->uid && !call_is_from_owner(call))
        return fail(error, EPERM, "another user registered it");
    int r = call_begin_change(call);
    if (r < 0)
        return r;
    return registry_remove(call->service->registry, entry, error);
}

static const TrainingJob *find_job(const AutotuneRequest *request, const MountConfig *config) {
    FOR_EACH(job, request->jobs)
        if (config->job_options.n > 0 && streq(job->name, config->name))
            return &job->training;
    return NULL;
}

/* A section names its job's files, which the daemon never reads. The caller has, and what it found
 * completes the section's workload until the configuration is next read. */
static int learn_jobs(Service *service, const AutotuneRequest *request, Error *error) {
    FOR_EACH(config, service->config.mounts) {
        const TrainingJob *job = find_job(request, config);
        if (!job)
            continue;
        WorkloadOptions options = config->workload;
        training_select(job, &options);
        Workload workload = workload_from_options(&options);
        int r = workload_check_job(&workload, job, error);
        if (r < 0)
            return fail(error, r, "[mount %s]: %s", config->name, error->message);
        if (schema_equal(&WorkloadOptions_schema, &config->workload, &options))
            continue;
        config->workload = options;
        registry_announce_change(service->registry);
    }
    return 0;
}

static int note_unknown_job(Mount *mount, Error *error) {
    Recommendation_clear(&mount->recommendation);
    mount->state = MOUNT_UNTUNED;
    mount->job = 0;
    free(mount->message);
    mount->message = strdup("its training job was not described; tunectl autotune does that if it "
                            "can read the section's ds_config and model");
    return mount->message ? 0 : fail_memory(error);
}

/* A configured mount needs a fresh result for its very workload: no other stands in. */
static int autotune_entry(Call *call, const Entry *entry, const AutotuneRequest *request,
                          Mount *mount, Error *error) {
    const MountConfig *config = entry->config;
    const TrainingJob *training = find_job(request, config);
    Workload wanted = workload_from_options(&config->workload);
    if (mount->state == MOUNT_MISSING)
        return 0;
    if (config->job_options.n > 0 && !training)
        return note_unknown_job(mount, error);
    if (!workload_equal(&mount->recommendation.workload, &wanted)) {
        Recommendation_clear(&mount->recommendation);
        mount->state = MOUNT_UNTUNED;
    }
    /* An answer from a busy drive is served only until there is a better one. */
    if (mount->state == MOUNT_TUNED && was_busy(&mount->recommendation.warnings))
        mount->state = MOUNT_STALE;
    if (mount->state == MOUNT_TUNED && training &&
        training->max_block_size != mount->recommendation.training.max_block_size)
        mount->state = MOUNT_STALE;
    if (mount->state == MOUNT_TUNED)
        return 0;

    Budget fallback = wanted.mode == MODE_SEARCH ? call->service->config.budget : (Budget){0};
    JobSpec spec = {
        .type = JOB_TYPE_SWEEP,
        .workload = wanted,
        .time_usec = config->budget.time_usec ?: fallback.time_usec,
        .max_write_bytes = config->budget.max_write_bytes ?: fallback.max_write_bytes,
        .unless_held = request->unless_held,
    };
    if (training)
        spec.training = *training;
    SCOPED(Job) job = {0};
    int r = call_submit_unattended(call, &spec, entry, &job, error);
    if (r < 0)
        return r;
    mount->job = job.id;
    mount->job_state = job.state;
    return 0;
}

static int autotune(Call *call, const void *in, void *out, Error *error) {
    const AutotuneRequest *request = in;
    MountsReply *reply = out;
    Registry *registry = call->service->registry;
    FOR_EACH(name, request->names)
        if (!config_find_mount(&call->service->config, *name))
            return fail(error, ENOENT, "there is no [mount %s] in the configuration", *name);
    registry_retry_missing(registry, call->begun_usec);
    FOR_EACH(item, registry->entries)
        if ((*item)->state == ENTRY_LOCATING && (*item)->config)
            return CALL_WAIT;
    int r = learn_jobs(call->service, request, error);
    if (r < 0)
        return r;

    FOR_EACH(item, registry->entries) {
        Entry *entry = *item;
        bool named = request->names.n == 0 || string_list_has(&request->names, entry->name);
        if (!entry->config || !named)
            continue;
        Mount *mount = LIST_APPEND(reply->mounts);
        if (!mount)
            return fail_memory(error);
        r = describe(call, entry, mount, error);
        if (r == 0)
            r = autotune_entry(call, entry, request, mount, error);
        if (r < 0)
            return r;
    }
    return 0;
}

static int list_answers(Call *call, MountList *ret, Error *error) {
    Registry *registry = call->service->registry;
    registry_retry_missing(registry, call->begun_usec);
    if (registry_is_locating(registry))
        return CALL_WAIT;
    return registry_list(registry, connection_not_before_usec(call->connection), ret, error);
}

static int list_mounts(Call *call, const void *in, void *out, Error *error) {
    (void)in;
    MountList *list = out;
    int r = list_answers(call, list, error);
    if (r < 0)
        return r;
    for (size_t i = 0; r == 0 && i < list->mounts.n; i++)
        r = note_job(call, call->service->registry->entries.items[i], &list->mounts.items[i],
                     error);
    return r;
}

static int watch_mounts(Call *call, const void *in, void *out, Error *error) {
    (void)in;
    int r = list_answers(call, out, error);
    return r < 0 ? r : CALL_CONTINUES;
}

static int diagnose(Call *call, const void *in, void *out, Error *error) {
    const PathParameter *parameter = in;
    char *path = parameter->path;
    Task task = call_is_from_operator(call) ? TASK_PROBE : TASK_DIAGNOSE;
    int r = call_look_up(call, task, &(StringList){.items = &path, .n = 1}, error);
    if (r < 0)
        return r;
    const Findings *findings = &call->locations.items[0].health;
    return schema_copy(&Findings_schema, findings, out) < 0 ? fail_memory(error) : 0;
}

const Method mount_methods[] = {
    METHOD(Register, PathParameter, MountReply, .access = ACCESS_OPERATOR, .run = register_path),
    METHOD(Unregister, PathParameter, Nothing, .access = ACCESS_OPERATOR, .after_files = true,
           .run = unregister_path),
    METHOD(ListMounts, Nothing, MountList, .after_files = true, .run = list_mounts),
    METHOD(WatchMounts, Nothing, MountList, .streams = true, .after_files = true,
           .run = watch_mounts),
    METHOD(Autotune, AutotuneRequest, MountsReply, .access = ACCESS_OPERATOR, .after_files = true,
           .run = autotune),
    METHOD(Diagnose, PathParameter, Findings, .run = diagnose),
    {0},
};
