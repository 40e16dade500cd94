/* Entries as clients see them: each with its state and its answers. */
#include "base/files.h"
#include "daemon/registry/registry.h"

/* The answer of each consumer with other knobs than aio. */
static int add_other_answers(const Entry *entry, const Facts *facts, const MountConfig *config,
                             Mount *mount, Error *error) {
    FOR_EACH_CONSUMER(consumer) {
        if (consumer->knobs == &aio_knobs)
            continue;
        Choice choice = {.query.path = entry->path,
                         .section = registry_section(entry->registry, config)};
        TEXT_SET(choice.query.workload.consumer, consumer->name);
        SCOPED(Result) found = {0};
        int r = registry_answer(entry->registry, facts, choice, &found, error);
        if (r == -ENODATA)
            continue;
        if (r < 0)
            return r;
        if (LIST_PUSH(mount->answers, TAKE_STRUCT(found)) < 0)
            return fail_memory(error);
    }
    return 0;
}

/* What its state alone does not tell, or NULL. */
static const char *find_message(const Entry *entry, const Facts *facts, const Result *answer,
                                char buffer[PATH_MAX]) {
    const Section section = registry_section(entry->registry, entry->config);
    const Consumer *consumer = consumer_find(section.workload.consumer);
    if (entry->config && section_reads_files(entry->config) && !section.workload.job.digest[0])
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
    Choice choice = {.query.path = entry->path, .section = registry_section(registry, config)};
    int r = registry_answer(registry, facts, choice, &mount->result, error);
    if (r == 0 || r == -ENODATA)
        r = add_other_answers(entry, facts, config, mount, error);
    if (r < 0)
        return r;
    const Study *study = device_find_study(registry_results(registry, facts), KIND_CHECK);
    if (study)
        mount->check = study->check;

    const Result *answer = mount_own_answer(mount);
    const char *message = find_message(entry, facts, answer, (char[PATH_MAX]){0});
    if (text_replace(&mount->message, message) < 0 ||
        text_replace(&mount->fault, registry_fault(registry, facts)) < 0)
        return fail_memory(error);
    mount->state = mount_state_of(mount, answer);
    mount->other_workload = answer && warned(&answer->warnings, OTHER_WORKLOAD);
    return 0;
}

int entry_describe(Entry *entry, uint64_t not_before_usec, Mount *ret, Error *error) {
    const MountConfig *config = entry->config ?: &(MountConfig){0};
    Section section = registry_section(entry->registry, entry->config);
    Mount borrowed = {.path = entry->path,
                      .configured = entry->config,
                      .state = MOUNT_MISSING,
                      .message = entry->absence,
                      .engine = section.workload.engine,
                      .workload = section.workload,
                      .inputs = section.inputs,
                      .time_usec = config->budget.time_usec,
                      .max_write_bytes = config->budget.max_write_bytes,
                      .seed = config->seed,
                      .job_options = config->job_options};
    TEXT_SET(borrowed.name, entry->name);
    if (schema_copy(&Mount_schema, &borrowed, ret) < 0)
        return fail_memory(error);
    if (entry->state != ENTRY_PRESENT)
        return 0;
    return describe_present(entry, entry_facts(entry, not_before_usec), ret, error);
}

static void write_generation(Store *store, void *generation) {
    store_put_generation(store, *(Generation *)generation);
}

/* The number follows the clock, so that none comes twice even if this one is never stored. */
static void begin_generation(Registry *registry, uint64_t digest) {
    Generation *generation = &registry->generation;
    generation->number = MAX(generation->number + 1, unix_time());
    generation->digest = digest;
    event_active(registry->changed, 0, 0);
    StoreTask task = {
        .access = STORE_WRITE, .run = write_generation, .purpose = "store the generation"};
    store_thread_add(registry->store, task, generation, sizeof *generation, &(Error){0});
}

int registry_list(Registry *registry, uint64_t not_before_usec, MountListing *ret, Error *error) {
    FOR_EACH_LINKED(entry, &registry->entries) {
        Mount *mount = LIST_APPEND(ret->mounts);
        int r = mount ? entry_describe(entry, not_before_usec, mount, error) : fail_memory(error);
        if (r < 0)
            return r;
    }
    AUTO_FREE char *text = schema_to_text(&MountListing_schema, ret);
    if (!text)
        return fail_memory(error);
    if (text_hash(text) != registry->generation.digest)
        begin_generation(registry, text_hash(text));
    ret->generation = registry->generation.number;
    return 0;
}
