/* Methods on registered and configured directories. */
#include "daemon/server/call.h"

static void note_job(const Call *call, const Entry *entry, Mount *mount) {
    const Job *job = jobs_find_for_path(call->service->jobs,
                                        entry->location.path ? entry->location.path : entry->path);
    mount->job = job ? job->id : 0;
}

static int describe(Call *call, Entry *entry, Mount *ret, Error *error) {
    int r = entry_describe(entry, connection_not_before_usec(call->connection), ret, error);
    if (r == 0)
        note_job(call, entry, ret);
    return r;
}

int call_register(Call *call, char *path, Entry **ret, Error *error) {
    int r = call_inspect(call, &(StringList){&path, 1}, error);
    return r < 0 ? r
                 : registry_add(call->service->registry, call->caller, call->locations.items, ret,
                                error);
}

static int register_path(Call *call, const void *in, void *out, Error *error) {
    Entry *entry = NULL;
    int r = call_register(call, ((const PathParameter *)in)->path, &entry, error);
    return r < 0 ? r : describe(call, entry, &((MountReply *)out)->mount, error);
}

static int unregister_path(Call *call, const void *in, void *out, Error *error) {
    (void)out;
    const char *path = ((const PathParameter *)in)->path;
    Entry *entry = registry_find(call->service->registry, path);
    if (!entry)
        return fail(error, ENOENT, "%s is not registered; see tunectl mounts", path);
    if (entry->owner.uid != call->caller->uid && !call_is_from_owner(call))
        return fail(error, EPERM, "another user registered it");
    return registry_remove(call->service->registry, entry, error);
}

/* A configured mount needs a fresh result for its very workload: no other stands in. */
static int autotune_entry(Call *call, const Entry *entry, Mount *mount, Error *error) {
    const MountConfig *config = entry->config;
    Workload wanted = workload_from_options(&config->workload);
    if (mount->state == MOUNT_MISSING)
        return 0;
    if (!workload_equal(&mount->recommendation.workload, &wanted)) {
        Recommendation_clear(&mount->recommendation);
        mount->state = MOUNT_UNTUNED;
    }
    /* An answer from a busy drive is served only until there is a better one. */
    if (mount->state == MOUNT_TUNED && was_busy(&mount->recommendation.warnings))
        mount->state = MOUNT_STALE;
    if (mount->state == MOUNT_TUNED)
        return 0;

    Budget fallback = wanted.mode == MODE_SEARCH ? call->service->config.budget : (Budget){0};
    JobSpec spec = {
        .type = JOB_TYPE_SWEEP,
        .unattended = true,
        .paths.n = 1,
        .workload = wanted,
        .time_usec = config->budget.time_usec ?: fallback.time_usec,
        .max_write_bytes = config->budget.max_write_bytes ?: fallback.max_write_bytes,
    };
    if (!wanted.read && !wanted.write)
        return fail(error, EINVAL,
                    "[mount %s] has read and write both off, which leaves nothing to measure",
                    config->name);
    const Job *job = NULL;
    int r = jobs_submit(call->service->jobs, &spec, &entry->location, &job, error);
    if (r >= 0)
        mount->job = job->id;
    return MIN(r, 0);
}

static int autotune(Call *call, const void *in, void *out, Error *error) {
    const StringList *names = &((const AutotuneRequest *)in)->names;
    Registry *registry = call->service->registry;
    FOR_EACH(name, *names)
        if (!config_find_mount(&call->service->config, *name))
            return fail(error, ENOENT, "there is no [mount %s] in the configuration", *name);
    registry_retry_missing(registry, less_by(call->begun_usec, SEC));
    FOR_EACH(item, registry->entries)
        if ((*item)->state == ENTRY_LOCATING && (*item)->config)
            return CALL_WAIT;

    FOR_EACH(item, registry->entries) {
        if (!(*item)->config || (names->n > 0 && !string_list_has(names, (*item)->name)))
            continue;
        Mount *mount = LIST_APPEND(((MountsReply *)out)->mounts);
        int r = mount ? describe(call, *item, mount, error) : fail_memory(error);
        if (r < 0 || (r = autotune_entry(call, *item, mount, error)) < 0)
            return r;
    }
    return 0;
}

static int list_answers(Call *call, MountList *ret, Error *error) {
    Registry *registry = call->service->registry;
    registry_retry_missing(registry, less_by(call->begun_usec, SEC));
    return registry_is_locating(registry)
               ? CALL_WAIT
               : registry_list(registry, connection_not_before_usec(call->connection), ret, error);
}

static int list_mounts(Call *call, const void *in, void *out, Error *error) {
    (void)in;
    MountList *list = out;
    int r = list_answers(call, list, error);
    for (size_t i = 0; i < list->mounts.n; i++)
        note_job(call, call->service->registry->entries.items[i], &list->mounts.items[i]);
    return r;
}

static int watch_mounts(Call *call, const void *in, void *out, Error *error) {
    (void)in;
    int r = list_answers(call, out, error);
    return r < 0 ? r : CALL_CONTINUES;
}

static int diagnose(Call *call, const void *in, void *out, Error *error) {
    int r = call_look_up(call, call_is_from_operator(call) ? TASK_PROBE : TASK_DIAGNOSE,
                         &((const PathParameter *)in)->path, 1, error);
    if (r == 0 && schema_copy(&Findings_schema, &call->locations.items[0].health, out) < 0)
        r = fail_memory(error);
    return r;
}

const Method mount_methods[] = {
    {"Register", &PathParameter_schema, &MountReply_schema, ACCESS_OPERATOR, .run = register_path},
    {"Unregister", &PathParameter_schema, &Nothing_schema, ACCESS_OPERATOR, .run = unregister_path},
    {"ListMounts", &Nothing_schema, &MountList_schema, .run = list_mounts},
    {"WatchMounts", &Nothing_schema, &MountList_schema, .streams = true, .run = watch_mounts},
    {"Autotune", &AutotuneRequest_schema, &MountsReply_schema, ACCESS_OPERATOR, .run = autotune},
    {"Diagnose", &PathParameter_schema, &Findings_schema, .run = diagnose},
    {0},
};
