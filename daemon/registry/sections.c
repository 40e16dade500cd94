#include "daemon/registry/sections.h"

#include "base/files.h"
#include "base/text.h"
#include "daemon/common/log.h"
#include "model/choice.h"

static uint64_t hash_job_options(const MountConfig *config) {
    uint64_t hash = 0;
    FOR_EACH(word, config->job_options) {
        const char *name = *word + strlen("--");
        const Option *option = consumer_find_option(name, strcspn(name, "="));
        if (!option || !option->keeps_job)
            hash += text_hash(*word);
    }
    return hash;
}

static SectionJob *find_job(const Registry *registry, uint64_t options_hash) {
    FOR_EACH(known, registry->section_jobs)
        if (known->options_hash == options_hash)
            return known;
    return NULL;
}

Section registry_section(const Registry *registry, const MountConfig *config) {
    if (!config)
        return (Section){0};
    Section section = {.workload = config->workload};
    TEXT_SET(section.name, config->name);
    TEXT_SET(section.inputs.program_folder, config->inputs.program_folder);
    const SectionJob *known =
        section_reads_files(config) ? find_job(registry, hash_job_options(config)) : NULL;
    if (known)
        section.workload.job = known->job;
    return section;
}

const MountConfig *registry_find_config(const Registry *registry, const char *device_id,
                                        const char *key) {
    const MountConfig *found = NULL;
    FOR_EACH(item, registry->entries) {
        const Entry *entry = *item;
        if (!entry->config || entry->state != ENTRY_PRESENT ||
            !streq(entry->location.device.id, device_id))
            continue;
        if (streq(entry->name, key) || streq(entry->path, key))
            return entry->config;
        if (!found || path_is_within(key, entry->location.path))
            found = entry->config;
    }
    return found;
}

typedef struct JobWrite {
    StoreTask task;
    Registry *registry;
    SectionJob job;
} JobWrite;

static int write_job(StoreTask *task, Store *store, Error *error) {
    return store_put_section_job(store, &((JobWrite *)task)->job, error);
}

static void on_job_written(StoreTask *task, int result, const Error *error) {
    AUTO_FREE JobWrite *write = (JobWrite *)task;
    if (result < 0) {
        log_line(LOG_WARNING, "cannot store a mount's job: %s", error->message);
        return;
    }
    *find_job(write->registry, write->job.options_hash) = write->job;
    registry_announce_change(write->registry);
}

int registry_describe_job(Registry *registry, const MountConfig *config, const Inputs *inputs,
                          Error *error) {
    WorkloadOptions options = config->workload;
    consumer_identify(inputs, &options);
    Workload workload = workload_from_options(&options);
    int r = workload_check(&workload, inputs, error);
    if (r < 0)
        return fail(error, r, "[mount %s]: %s", config->name, error->message);

    SectionJob described = {.options_hash = hash_job_options(config), .job = options.job};
    SectionJob *known =
        find_job(registry, described.options_hash) ?: LIST_APPEND(registry->section_jobs);
    if (!known)
        return fail_memory(error);
    known->options_hash = described.options_hash;
    if (schema_equal(&WorkloadJob_schema, &known->job, &described.job))
        return 0;
    JobWrite *write = malloc(sizeof *write);
    if (!write)
        return fail_memory(error);
    *write = (JobWrite){.task = {.access = STORE_WRITE, .run = write_job, .done = on_job_written},
                        .registry = registry,
                        .job = described};
    store_thread_add(registry->store, &write->task);
    return 0;
}
