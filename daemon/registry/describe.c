#include "daemon/registry/describe.h"

#include "base/files.h"
#include "base/text.h"
#include "daemon/common/log.h"
#include "daemon/registry/answers.h"
#include "daemon/registry/sections.h"

/* The answer of each consumer with other knobs than aio. */
static int add_other_answers(const Entry *entry, const Facts *facts, const MountConfig *config,
                             Mount *mount, Error *error) {
    FOR_EACH_CONSUMER(consumer) {
        if (consumer->knobs == &aio_knobs)
            continue;
        Query query = {.path = entry->path};
        TEXT_SET(query.workload.consumer, consumer->name);
        SCOPED(Result) found = {0};
        int r = registry_answer(entry->registry, facts, config, &query, &found, error);
        if (r == -ENODATA)
            continue;
        if (r < 0)
            return r;
        Result *answer = LIST_APPEND(mount->answers);
        if (!answer)
            return fail_memory(error);
        *answer = found;
        found = (Result){0};
    }
    return 0;
}

/* What its state alone does not tell, or NULL. */
static const char *find_message(const Entry *entry, const Facts *facts, const Result *answer,
                                char buffer[PATH_MAX]) {
    const Section section = registry_section(entry->registry, entry->config);
    const Consumer *consumer = consumer_find(section.workload.consumer);
    if (consumer->reads_files && !section.workload.job.digest[0])
        return path_format(buffer, "its %s is not known yet; run tunectl autotune",
                           consumer_job_noun(consumer));
    if (!answer)
        return NULL;
    FOR_EACH(warning, answer->warnings)
        if (streq(warning->code, OTHER_WORKLOAD))
            return warning->message;
    if (answer->run)
        return NULL;
    Choice any = {.query.job_scope = JOB_SCOPE_ANY};
    registry_choose(entry->registry, facts, &any);
    if (!any.best)
        return NULL;
    return path_format(buffer, "it has results for %ss, which are served only for those jobs",
                       consumer_job_noun(consumer_of(&any.best->workload)));
}

static int describe_present(const Entry *entry, const Facts *facts, Mount *mount, Error *error) {
    const Registry *registry = entry->registry;
    const MountConfig *config =
        entry->config ?: registry_find_config(registry, facts->device.id, entry->path);
    mount->device = facts->device;
    int r = registry_answer(registry, facts, config, &(Query){.path = entry->path}, &mount->result,
                            error);
    if (r == 0 || r == -ENODATA)
        r = add_other_answers(entry, facts, config, mount, error);
    if (r < 0)
        return r;
    const Study *study = device_find_study(registry_results(registry, facts), KIND_CHECK);
    if (study)
        mount->check = study->check;

    const Result *answer = mount_own_answer(mount);
    const char *fault = registry_fault(registry, facts);
    const char *message = find_message(entry, facts, answer, (char[PATH_MAX]){0});
    mount->fault = fault ? strdup(fault) : NULL;
    mount->message = message ? strdup(message) : NULL;
    if ((fault && !mount->fault) || (message && !mount->message))
        return fail_memory(error);
    mount->state = mount_state_of(mount, answer);
    mount->other_workload = answer && warned(&answer->warnings, OTHER_WORKLOAD);
    return 0;
}

static int describe_section(const Registry *registry, const MountConfig *config, Mount *mount) {
    if (!config)
        return 0;
    mount->workload = registry_section(registry, config).workload;
    mount->time_usec = config->budget.time_usec;
    mount->max_write_bytes = config->budget.max_write_bytes;
    TEXT_SET(mount->inputs.program_folder, config->inputs.program_folder);
    mount->seed = config->seed ? strdup(config->seed) : NULL;
    FOR_EACH(option, config->job_options)
        if (string_list_add(&mount->job_options, *option) < 0)
            return -ENOMEM;
    return config->seed && !mount->seed ? -ENOMEM : 0;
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
    if (describe_section(entry->registry, entry->config, &mount) < 0)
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

int registry_list(Registry *registry, uint64_t not_before_usec, MountListing *ret, Error *error) {
    SCOPED(MountListing) list = {0};
    FOR_EACH(item, registry->entries) {
        Mount *mount = LIST_APPEND(list.mounts);
        if (!mount)
            return fail_memory(error);
        int r = entry_describe(*item, not_before_usec, mount, error);
        if (r < 0)
            return r;
    }
    AUTO_FREE char *text = schema_to_text(&MountListing_schema, &list);
    if (!text)
        return fail_memory(error);
    if (text_hash(text) != registry->generation.digest)
        begin_generation(registry, text_hash(text));
    list.generation = registry->generation.number;
    *ret = list;
    list = (MountListing){0};
    return 0;
}
