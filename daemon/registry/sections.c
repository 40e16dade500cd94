/* What the [mount] sections ask for. A section may name its job's files, which the daemon
 * never reads. A caller describes the job, and that holds for as long as the section names the same
 * files. */
#include "base/files.h"
#include "daemon/registry/registry.h"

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
    TEXT_SET(section.inputs.data_directory, config->inputs.data_directory);
    const SectionJob *known =
        section_reads_files(config) ? find_job(registry, hash_job_options(config)) : NULL;
    if (known)
        section.workload.job = known->job;
    return section;
}

const MountConfig *registry_find_config(const Registry *registry, const char *device_id,
                                        const char *key) {
    const MountConfig *found = NULL;
    FOR_EACH_LINKED(entry, &registry->entries) {
        if (!entry->config || !entry_is_on(entry, device_id))
            continue;
        if (streq(entry->name, key) || streq(entry->path, key))
            return entry->config;
        if (!found || path_is_within(key, entry->location.path))
            found = entry->config;
    }
    return found;
}

typedef struct JobWrite {
    Registry *registry;
    SectionJob job;
} JobWrite;

static void write_job(Store *store, void *data) {
    store_put_section_job(store, &((JobWrite *)data)->job);
}

static void on_job_written(void *data, int result, const Error *error) {
    (void)error;
    const JobWrite *write = data;
    if (result < 0)
        return;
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
    StoreTask task = {.access = STORE_WRITE,
                      .run = write_job,
                      .done = on_job_written,
                      .purpose = "store a mount's job"};
    JobWrite write = {.registry = registry, .job = described};
    return store_thread_add(registry->store, task, &write, sizeof write, error);
}
