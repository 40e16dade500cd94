/* Methods on registered and configured directories. */
#include "daemon/server/methods.h"

static int note_job(const Call *call, const Entry *entry, Mount *mount, Error *error) {
    const Job *job = jobs_find_for_path(&call->service->jobs, entry->location.path ?: entry->path);
    if (!job)
        return 0;
    mount->job = job->id;
    mount->job_state = job->state;
    return text_replace(&mount->job_message, job->message) < 0 ? fail_memory(error) : 0;
}

static int register_path(Call *call, Error *error) {
    const PathParameter *parameter = call->in;
    MountReply *reply = call->out;
    Entry *entry = NULL;
    int r = call_register(call, parameter->path, &entry, error);
    if (r == 0)
        r = entry_describe(entry, connection_not_before_usec(call->connection), &reply->mount,
                           error);
    if (r < 0)
        return r;
    return note_job(call, entry, &reply->mount, error);
}

static int unregister_path(Call *call, Error *error) {
    const PathParameter *parameter = call->in;
    Entry *entry = registry_find(&call->service->registry, parameter->path);
    if (!entry)
        return fail(error, ENOENT, "%s is not registered; see tunectl mounts", parameter->path);
    if (entry->owner.uid != call->caller->uid && !call_is_from_owner(call))
        return fail(error, EPERM, "another user registered it");
    int r = call_begin_change(call);
    if (r < 0)
        return r;
    return entry_remove(entry, error);
}

static int list_answers(Call *call, MountListing *ret, Error *error) {
    Registry *registry = &call->service->registry;
    registry_retry_missing(registry, call->begun_usec);
    if (registry_is_locating(registry) ||
        installations_refresh_for_call(registry, call->begun_usec))
        return CALL_WAIT;
    return registry_list(registry, connection_not_before_usec(call->connection), ret, error);
}

static int list_mounts(Call *call, Error *error) {
    MountListing *list = call->out;
    int r = list_answers(call, list, error);
    Mount *mount = list->mounts.items;
    FOR_EACH_LINKED(entry, &call->service->registry.entries)
        if (r == 0)
            r = note_job(call, entry, mount++, error);
    return r;
}

static int watch_mounts(Call *call, Error *error) {
    int r = list_answers(call, call->out, error);
    return r < 0 ? r : CALL_CONTINUES;
}

static int examine(Call *call, WorkerTask task, Error *error) {
    const PathParameter *parameter = call->in;
    int r = call_look_up(call, task, parameter->path, error);
    if (r < 0)
        return r;
    const Findings *findings = &call->locations.items[0].health;
    return schema_copy(&Findings_schema, findings, call->out) < 0 ? fail_memory(error) : 0;
}

static int diagnose(Call *call, Error *error) {
    return examine(call, call_is_from_operator(call) ? TASK_PROBE : TASK_DIAGNOSE, error);
}

static int list_findings(Call *call, Error *error) {
    return examine(call, TASK_DIAGNOSE, error);
}

const Method mount_methods[] = {
    METHOD(Register, .access = ACCESS_OPERATOR, .run = register_path),
    METHOD(Unregister, .access = ACCESS_OPERATOR, .after_files = true, .run = unregister_path),
    METHOD(ListMounts, .after_files = true, .run = list_mounts),
    METHOD(WatchMounts, .streams = true, .after_files = true, .run = watch_mounts),
    METHOD(Diagnose, .run = diagnose),
    METHOD(ListFindings, .run = list_findings),
    {0},
};
