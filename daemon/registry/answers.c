/* Which of a device's results answers a query. */
#include "base/text.h"
#include "daemon/common/log.h"
#include "daemon/device/host.h"
#include "daemon/registry/registry.h"
#include "daemon/registry/stale.h"

void facts_read(const Registry *registry, MountEntry *mount, const Device *known, Facts *ret) {
    *ret = (Facts){.aio_max_nr = host_aio_max_nr(""), .read_usec = now_usec()};
    if (mount)
        device_describe("/sys", registry->mounts, mount, &ret->device, &(Counters){0});
    ret->read_only = mount && mounts_is_read_only(mount);
    if (known && !ret->device.id[0]) {
        TEXT_SET(ret->device.id, known->id);
        TEXT_SET(ret->device.serial, known->serial);
    }
}

const Facts *entry_facts(Entry *entry, uint64_t not_before_usec) {
    const Registry *registry = entry->registry;
    if (entry->facts.read_usec == 0 || entry->facts.read_usec < not_before_usec)
        facts_read(registry, mounts_by_id(registry->mounts, entry->mount_id),
                   &entry->location.device, &entry->facts);
    return &entry->facts;
}

/* Among those that match: the configured workload, else the default one, else the newest. */
static uint64_t find_exact(const AnswerList *answers, const WorkloadOptions *options) {
    Workload workload = workload_from_options(options);
    FOR_EACH(answer, *answers)
        if (workload_equal(&answer->workload, &workload))
            return answer->run;
    return 0;
}

static uint64_t choose_run(const AnswerList *answers, const MountConfig *config,
                           const WorkloadOptions *wanted) {
    uint64_t run = 0;
    if (config) {
        WorkloadOptions configured = workload_overlay(&config->workload, wanted);
        run = find_exact(answers, &configured);
    }
    if (!run)
        run = find_exact(answers, wanted);
    FOR_EACH(answer, *answers)
        if (!run && workload_matches(&answer->workload, wanted))
            run = answer->run;
    return run;
}

int registry_judge(const Registry *registry, const Facts *facts, Recommendation *recommendation) {
    /* Kernel names move from boot to boot. */
    if (facts->device.name[0])
        TEXT_SET(recommendation->device.name, facts->device.name);
    return stale_check(recommendation,
                       &(Present){&facts->device, registry->kernel, facts->aio_max_nr, unix_time(),
                                  registry->config->max_age_usec});
}

int registry_recall(const Registry *registry, const Facts *facts, uint64_t run, Recommendation *ret,
                    Error *error) {
    int r = store_get_recommendation(registry->store, run, ret, error);
    if (r < 0 || registry_judge(registry, facts, ret) == 0)
        return r;
    Recommendation_clear(ret);
    return fail_memory(error);
}

int registry_answer(const Registry *registry, const Facts *facts, const MountConfig *config,
                    const Query *query, Recommendation *ret, Error *error) {
    AnswerList answers = {0};
    int r = store_list_answers(registry->store, facts->device.id, &answers, error);
    if (r < 0)
        return r;
    uint64_t run = choose_run(&answers, config, &query->workload);
    free(answers.items);
    if (!run)
        return fail(error, ENODATA,
                    "no result for %s%s yet; run tunectl sweep on a directory there%s", query->path,
                    answers.n ? " with this workload" : "",
                    answers.n ? ", with the same options" : "");

    return registry_recall(registry, facts, run, ret, error);
}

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

/* Why the drive counts as failing, or NULL. A later sweep shows that it works again. */
static const char *find_fault(const Facts *facts, const Mount *mount) {
    if (facts->read_only)
        return "its filesystem is read-only";
    if (mount->check.failure[0] && mount->check.run > mount->recommendation.run)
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
    SCOPED(Study) study = {0};
    r = store_find_study(registry->store, facts->device.id, KIND_CHECK, &study, error);
    if (r < 0)
        return r;
    mount->check = study.check;

    const char *fault = find_fault(facts, mount);
    if (fault) {
        mount->fault = strdup(fault);
        if (!mount->fault)
            return fail_memory(error);
    }
    if (!mount->recommendation.run)
        mount->state = MOUNT_UNTUNED;
    else if (fault || mount->recommendation.status == STATUS_STALE)
        mount->state = MOUNT_STALE;
    else
        mount->state = MOUNT_TUNED;
    return add_other_answers(entry, facts, mount, error);
}

int entry_describe(Entry *entry, uint64_t not_before_usec, Mount *ret, Error *error) {
    SCOPED(Mount) mount = {
        .path = strdup(entry->path), .configured = entry->config, .state = MOUNT_MISSING};
    TEXT_SET(mount.name, entry->name);
    mount.engine = entry->config ? entry->config->workload.engine : 0;
    if (!mount.path || (entry->absence && !(mount.message = strdup(entry->absence))))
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

int registry_list(Registry *registry, uint64_t not_before_usec, MountList *ret, Error *error) {
    SCOPED(MountList) list = {0};
    FOR_EACH(item, registry->entries) {
        Mount *mount = LIST_APPEND(list.mounts);
        int r = mount ? entry_describe(*item, not_before_usec, mount, error) : fail_memory(error);
        if (r < 0)
            return r;
    }
    AUTO_FREE char *text = schema_to_text(&MountList_schema, &list);
    if (!text)
        return fail_memory(error);

    Generation *generation = &registry->generation;
    if (text_hash(text) != generation->digest) {
        /* By the clock, so that no number comes twice even if this one cannot be stored. */
        *generation = (Generation){MAX(generation->number + 1, unix_time()), text_hash(text)};
        if (store_put_generation(registry->store, *generation, error) < 0)
            log_line(LOG_WARNING, "%s", error->message);
        event_active(registry->changed, 0, 0);
    }
    list.generation = generation->number;
    *ret = list;
    list = (MountList){0};
    return 0;
}
