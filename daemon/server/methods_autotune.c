/* Autotune: what each configured mount needs for a fresh answer. */
#include "base/files.h"
#include "daemon/server/methods.h"

static const Inputs *find_job(const AutotuneRequest *request, const MountConfig *config) {
    FOR_EACH(job, request->jobs)
        if (section_reads_files(config) && streq(job->name, config->name))
            return &job->inputs;
    return NULL;
}

static int describe_jobs(Call *call, const AutotuneRequest *request, Error *error) {
    FOR_EACH(config, call->service->config.mounts) {
        const Inputs *job = find_job(request, config);
        int r = job ? call_describe_job(call, config, job, error) : 0;
        if (r < 0)
            return r;
    }
    return 0;
}

static int set_message(Mount *mount, const char *message, Error *error) {
    return text_replace(&mount->message, message) < 0 ? fail_memory(error) : 0;
}

static int note_unknown_job(Mount *mount, Error *error) {
    Result_clear(&mount->result);
    mount->state = MOUNT_UNTUNED;
    const char *noun = consumer_job_noun(consumer_find(mount->workload.consumer));
    return set_message(mount,
                       PATH("its %s was not described; tunectl autotune does that if it can read "
                            "the files that the section names",
                            noun),
                       error);
}

static Workload configured_workload(const Entry *entry) {
    Section section = registry_section(entry->registry, entry->config);
    return workload_from_options(&section.workload);
}

static const Result *find_stored(const Entry *entry) {
    Choice choice = choice_for_section(registry_section(entry->registry, entry->config));
    registry_choose(entry->registry, &entry->facts, &choice);
    return choice.best;
}

/* Makes the mount's state and answer those of the stored result, which may be NULL. */
static int take_own_answer(const Entry *entry, const Result *stored, Mount *mount, Error *error) {
    Result *answer = mount_own_answer(mount);
    free(TAKE(mount->message));
    mount->other_workload = false;
    mount->state = mount_state_of(mount, NULL);
    if (!answer)
        return 0;
    Result_clear(answer);
    if (!stored) {
        if (answer != &mount->result) {
            mount->answers.n--;
            *answer = mount->answers.items[mount->answers.n];
        }
        return 0;
    }
    int r = registry_recall(entry->registry, &entry->facts, stored, answer, error);
    mount->state = mount_state_of(mount, answer);
    return r;
}

static bool could_be_better(const Result *stored, const JobSpec *spec) {
    const Consumer *consumer = consumer_of(&stored->workload);
    return was_busy(&stored->warnings) ||
           (consumer->is_outdated && consumer->is_outdated(stored, &spec->inputs));
}

static const MountSeed *find_seed(const AutotuneRequest *request, const Entry *entry) {
    FOR_EACH(seed, request->seeds)
        if (streq(seed->name, entry->name))
            return seed;
    return NULL;
}

/* The seed's result for the mount; or NULL, and why it is of no use. */
static const Result *choose_from_seed(const Call *call, const MountSeed *seed, const Entry *entry,
                                      Error *why) {
    if (!call_is_from_owner(call)) {
        error_format(why, "only root and the daemon's own user may give one");
        return NULL;
    }
    Choice choice = choice_for_section(registry_section(entry->registry, entry->config));
    if (export_check(&seed->export, why) < 0 ||
        peer_result_choose(&seed->export, &entry->facts.device, PEER_FOR_SEED, &choice, why) < 0)
        return NULL;
    return choice.best;
}

/* The spec borrows the seed's result. A seed that does not fit costs only a sweep. */
static int use_seed(const Call *call, const MountSeed *seed, const Entry *entry, JobSpec *spec,
                    Mount *mount, Error *error) {
    const Result *result = choose_from_seed(call, seed, entry, error);
    if (!result)
        return set_message(mount, PATH("its seed is not used: %s", error->message), error);
    spec->known = *result;
    spec->against = reference_of(result, PATH("the seed from %s", seed->export.host));
    return 0;
}

/* Only a setting of the aio knobs can be verified briefly, so any other seed is imported. */
static int import_seed(Call *call, const AutotuneRequest *request, Entry *entry, Error *error) {
    Workload wanted = configured_workload(entry);
    const MountSeed *seed = find_seed(request, entry);
    if (!seed || entry->state != ENTRY_PRESENT || workload_has_aio(&wanted) || request->force)
        return 0;
    entry_facts(entry, connection_not_before_usec(call->connection));
    const Result *result = choose_from_seed(call, seed, entry, error);
    if (!result || find_stored(entry))
        return 0;

    int r = call_begin_change(call);
    if (r < 0)
        return r;
    ImportRequest import = {.export = seed->export};
    import.export.results.items = &(Exported){.result = *result};
    import.export.results.n = 1;
    TEXT_SET(import.label, request->label);
    SCOPED(ImportReply) outcome = {0};
    r = registry_import(entry->registry, &import, entry, &outcome, error);
    return r < 0 ? r : call_await_writes(call);
}

static JobSpec make_spec(const Call *call, const Entry *entry, const AutotuneRequest *request) {
    const MountConfig *config = entry->config;
    Workload wanted = configured_workload(entry);
    Budget fallback = wanted.mode == MODE_SEARCH ? call->service->config.budget : (Budget){0};
    JobSpec spec = {
        .type = JOB_TYPE_SWEEP,
        .workload = wanted,
        .time_usec = config->budget.time_usec ?: fallback.time_usec,
        .max_write_bytes = config->budget.max_write_bytes ?: fallback.max_write_bytes,
        .unless_held = request->unless_held,
        .force = request->force,
        .inputs = *(find_job(request, config) ?: &config->inputs),
    };
    TEXT_SET(spec.label, request->label);
    return spec;
}

/* Whether the mount's result calls for a job. The spec may borrow that result. */
static bool needs_job(const Result *stored, Mount *mount, JobSpec *spec) {
    /* No sweep would replace it. */
    if (stored->pinned)
        return false;
    if (mount->state == MOUNT_TUNED && could_be_better(stored, spec))
        mount->state = MOUNT_STALE;
    if (mount->state != MOUNT_TUNED)
        return true;
    if (streq(stored->device.id, mount->device.id) || !workload_has_aio(&stored->workload))
        return false;
    /* An array that was made again may have come out slower, so its result is verified. */
    spec->known = *stored;
    spec->against = reference_of(
        stored, PATH("run %ju, from before it was made again", (uintmax_t)stored->run));
    return true;
}

static int autotune_entry(Call *call, const Entry *entry, const AutotuneRequest *request,
                          Mount *mount, Error *error) {
    if (mount->state == MOUNT_MISSING)
        return 0;
    if (section_reads_files(entry->config) && !find_job(request, entry->config))
        return note_unknown_job(mount, error);
    JobSpec spec = make_spec(call, entry, request);
    const Result *stored = find_stored(entry);
    int r = take_own_answer(entry, stored, mount, error);
    const MountSeed *seed = stored ? NULL : find_seed(request, entry);
    if (r == 0 && seed)
        r = use_seed(call, seed, entry, &spec, mount, error);
    if (r < 0)
        return r;
    if (stored && !needs_job(stored, mount, &spec) && !request->force)
        return 0;

    SCOPED(Job) job = {0};
    r = call_submit_unattended(call, &spec, entry, &job, error);
    if (r < 0)
        return r;
    mount->job = job.id;
    mount->job_state = job.state;
    return 0;
}

static bool is_asked_for(const AutotuneRequest *request, const Entry *entry) {
    return entry->config &&
           (request->names.n == 0 || string_list_has(&request->names, entry->name));
}

/* Everything that may have to wait comes before the first job is queued. */
static int prepare(Call *call, const AutotuneRequest *request, Error *error) {
    Registry *registry = &call->service->registry;
    FOR_EACH(name, request->names)
        if (!config_find_mount(&call->service->config, *name))
            return fail(error, ENOENT, "there is no [mount %s] in the configuration", *name);
    registry_retry_missing(registry, call->begun_usec);
    FOR_EACH_LINKED(entry, &registry->entries)
        if (entry->state == ENTRY_LOCATING && entry->config)
            return CALL_WAIT;
    FOR_EACH_LINKED(entry, &registry->entries) {
        int r = is_asked_for(request, entry) ? import_seed(call, request, entry, error) : 0;
        if (r < 0)
            return r;
    }
    if (installations_refresh_for_call(registry, call->begun_usec))
        return CALL_WAIT;
    return describe_jobs(call, request, error);
}

static int autotune(Call *call, Error *error) {
    const AutotuneRequest *request = call->in;
    MountsReply *reply = call->out;
    int r = prepare(call, request, error);
    if (r < 0)
        return r;
    FOR_EACH_LINKED(entry, &call->service->registry.entries) {
        if (!is_asked_for(request, entry))
            continue;
        Mount *mount = LIST_APPEND(reply->mounts);
        if (!mount)
            return fail_memory(error);
        r = entry_describe(entry, connection_not_before_usec(call->connection), mount, error);
        if (r == 0)
            r = autotune_entry(call, entry, request, mount, error);
        if (r < 0)
            return r;
    }
    return 0;
}

const Method autotune_methods[] = {
    METHOD(Autotune, .access = ACCESS_OPERATOR, .after_files = true, .run = autotune),
    {0},
};
