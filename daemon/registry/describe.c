#include "daemon/registry/describe.h"

#include "base/files.h"
#include "base/text.h"
#include "daemon/common/log.h"
#include "daemon/registry/answers.h"
#include "daemon/registry/wanted.h"

/* The answer of each profile with other knobs than aio. */
static int add_other_answers(const Entry *entry, const Facts *facts, Mount *mount, Error *error) {
    for (const Profile *const *profile = profiles; *profile; profile++) {
        if ((*profile)->knobs == &aio_knobs)
            continue;
        Query query = {.path = entry->path};
        TEXT_SET(query.workload.profile, (*profile)->name);
        SCOPED(Recommendation) found = {0};
        int r = registry_answer(entry->registry, facts, entry->config, &query, &found, error);
        if (r == -ENODATA)
            continue;
        if (r < 0)
            return r;
        Recommendation *answer = LIST_APPEND(mount->answers);
        if (!answer)
            return fail_memory(error);
        *answer = found;
        found = (Recommendation){0};
    }
    return 0;
}

/* Why the drive counts as failing, or NULL. */
static const char *find_fault(const DeviceResults *results, const Facts *facts,
                              const Mount *mount) {
    if (facts->read_only)
        return "its filesystem is read-only";
    if (mount->check.failure[0] && !results->recovered)
        return mount->check.failure;
    return NULL;
}

static int describe_present(const Entry *entry, const Facts *facts, Mount *mount, Error *error) {
    const Registry *registry = entry->registry;
    mount->device = facts->device;
    int r = registry_answer(registry, facts, entry->config, &(Query){.path = entry->path},
                            &mount->recommendation, error);
    if (r < 0 && r != -ENODATA)
        return r;
    const Study *study = device_find_study(registry_results(registry, facts), KIND_CHECK);
    if (study)
        mount->check = study->check;

    const char *fault = find_fault(registry_results(registry, facts), facts, mount);
    if (fault) {
        mount->fault = strdup(fault);
        if (!mount->fault)
            return fail_memory(error);
    }
    r = add_other_answers(entry, facts, mount, error);
    if (r < 0)
        return r;
    const Recommendation *answer = mount_own_answer(mount);
    if (!answer || !answer->run)
        mount->state = MOUNT_UNTUNED;
    else if (fault || answer->status == STATUS_STALE)
        mount->state = MOUNT_STALE;
    else
        mount->state = MOUNT_TUNED;

    mount->other_workload = answer && warned(&answer->warnings, OTHER_WORKLOAD);
    if (!mount->other_workload)
        return 0;
    mount->message = strdup(OTHER_WORKLOAD_TEXT(entry->config, &answer->workload, answer->pinned));
    return mount->message ? 0 : fail_memory(error);
}

/* The ranks are among them, since a job's micro-batches may depend on that number. */
static int list_job_options(const MountConfig *config, StringList *options) {
    if (config->job_options.n == 0)
        return 0;
    FOR_EACH(option, config->job_options)
        if (string_list_add(options, *option) < 0)
            return -ENOMEM;
    return string_list_add(options, PATH("--ranks=%u", MAX(config->workload.ranks, 1U)));
}

static int describe_section(const MountConfig *config, Mount *mount) {
    if (!config)
        return 0;
    mount->workload = config->workload;
    mount->time_usec = config->budget.time_usec;
    mount->max_write_bytes = config->budget.max_write_bytes;
    mount->pg_bindir = config->pg_bindir ? strdup(config->pg_bindir) : NULL;
    mount->seed = config->seed ? strdup(config->seed) : NULL;
    if ((config->pg_bindir && !mount->pg_bindir) || (config->seed && !mount->seed))
        return -ENOMEM;
    return list_job_options(config, &mount->job_options);
}

int entry_describe(Entry *entry, uint64_t not_before_usec, Mount *ret, Error *error) {
    SCOPED(Mount) mount = {.path = strdup(entry->path),
                           .configured = entry->config,
                           .engine = entry->config ? entry->config->workload.engine : 0,
                           .state = MOUNT_MISSING,
                           .message = entry->absence ? strdup(entry->absence) : NULL};
    TEXT_SET(mount.name, entry->name);
    if (!mount.path || (entry->absence && !mount.message))
        return fail_memory(error);
    if (describe_section(entry->config, &mount) < 0)
        return fail_memory(error);

    if (entry->state == ENTRY_PRESENT) {
        int r = describe_present(entry, entry_facts(entry, not_before_usec), &mount, error);
        if (r < 0)
            return r;
    }
    *ret = mount;
    mount = (Mount){0};
    return 0;
}

typedef struct GenerationWrite {
    StoreTask task;
    Generation generation;
} GenerationWrite;

static int write_generation(StoreTask *task, Store *store, Error *error) {
    return store_put_generation(store, ((GenerationWrite *)task)->generation, error);
}

static void on_generation_written(StoreTask *task, int result, const Error *error) {
    if (result < 0)
        log_line(LOG_WARNING, "%s", error->message);
    free(task);
}

/* The number follows the clock, so that none comes twice even if this one is never stored. */
static void begin_generation(Registry *registry, uint64_t digest) {
    Generation *generation = &registry->generation;
    generation->number = MAX(generation->number + 1, unix_time());
    generation->digest = digest;
    event_active(registry->changed, 0, 0);

    GenerationWrite *write = malloc(sizeof *write);
    if (!write)
        return;
    *write = (GenerationWrite){
        .task = {.access = STORE_WRITE, .run = write_generation, .done = on_generation_written},
        .generation = *generation};
    store_thread_add(registry->store, &write->task);
}

int registry_list(Registry *registry, uint64_t not_before_usec, MountList *ret, Error *error) {
    SCOPED(MountList) list = {0};
    FOR_EACH(item, registry->entries) {
        Mount *mount = LIST_APPEND(list.mounts);
        if (!mount)
            return fail_memory(error);
        int r = entry_describe(*item, not_before_usec, mount, error);
        if (r < 0)
            return r;
    }
    AUTO_FREE char *text = schema_to_text(&MountList_schema, &list);
    if (!text)
        return fail_memory(error);
    if (text_hash(text) != registry->generation.digest)
        begin_generation(registry, text_hash(text));
    list.generation = registry->generation.number;
    *ret = list;
    list = (MountList){0};
    return 0;
}
