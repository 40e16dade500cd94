/* The list of entries, their names and their facts. */
#include "daemon/registry/registry.h"
#include "device/host.h"

/* Leaves room in a name for "--" and a hash. */
enum { PATH_NAME_SIZE = 100 };

static void entry_free(Entry *entry) {
    TAILQ_REMOVE(&entry->registry->entries, entry, link);
    entry->registry->n_entries--;
    process_kill(entry->lookup);
    free(entry->path);
    free(entry->mount_point);
    free(entry->absence);
    Credentials_clear(&entry->owner);
    Location_clear(&entry->location);
    free(entry);
}

/* /mnt/nvme is "mnt-nvme". Where that would be ambiguous, a hash of the path follows. */
void entry_update_name(Entry *entry) {
    if (entry->config) {
        TEXT_SET(entry->name, entry->config->name);
        return;
    }
    char dashed[PATH_NAME_SIZE];
    TEXT_SET(dashed, entry->path[1] ? entry->path + 1 : "-");
    for (char *slash = strchr(dashed, '/'); slash; slash = strchr(slash, '/'))
        *slash = '-';
    TEXT_SET(entry->name, dashed);
    text_make_name(entry->name);

    bool lossy = !streq(entry->name, dashed) || strchr(entry->path, '-') ||
                 strlen(entry->path) > sizeof dashed;
    if (lossy || config_find_mount(entry->registry->config, entry->name))
        TEXT_APPEND(entry->name, "--%08x", (unsigned)text_hash(entry->path));
}

static bool entry_matches(const Entry *entry, const char *key) {
    if (key[0] != '/')
        return streq(entry->name, key);
    return streq(entry->path, key) || (entry->location.path && streq(entry->location.path, key));
}

Entry *registry_find(const Registry *registry, const char *key) {
    FOR_EACH_LINKED(entry, &registry->entries)
        if (entry_matches(entry, key))
            return entry;
    return NULL;
}

Entry *registry_find_on(const Registry *registry, const char *device_id) {
    FOR_EACH_LINKED(entry, &registry->entries)
        if (entry_is_on(entry, device_id))
            return entry;
    return NULL;
}

Entry *registry_new_entry(Registry *registry, const char *path) {
    AUTO_FREE Entry *entry = calloc(1, sizeof *entry);
    if (!entry || text_replace(&entry->path, path) < 0)
        return NULL;
    entry->registry = registry;
    entry_update_name(entry);
    Entry *later = TAILQ_FIRST(&registry->entries);
    while (later && strcmp(later->path, path) < 0)
        later = TAILQ_NEXT(later, link);
    if (later)
        TAILQ_INSERT_BEFORE(later, entry, link);
    else
        TAILQ_INSERT_TAIL(&registry->entries, entry, link);
    registry->n_entries++;
    return TAKE(entry);
}

void registry_announce_change(Registry *registry) {
    registry->revision++;
    event_active(registry->changed, 0, 0);
}

void registry_prune(Registry *registry) {
    FOR_EACH_LINKED(entry, &registry->entries)
        if (!entry->registered && !entry->config)
            entry_free(entry);
    registry_announce_change(registry);
}

void facts_read(const Registry *registry, MountEntry *mount, const Device *known, Facts *ret) {
    *ret = (Facts){.aio_max_nr = host_aio_max_nr(""), .read_usec = now_usec()};
    if (mount) {
        device_describe("/sys", registry->mounts, mount, &ret->device, &(Counters){0});
        ret->read_only = mounts_is_read_only(mount);
    }
    if (known && !ret->device.id[0]) {
        TEXT_SET(ret->device.id, known->id);
        TEXT_SET(ret->device.serial, known->serial);
    }
}

static bool facts_equal(const Facts *a, const Facts *b) {
    return a->aio_max_nr == b->aio_max_nr && a->read_only == b->read_only &&
           schema_equal(&Device_schema, &a->device, &b->device);
}

const Facts *entry_facts(Entry *entry, uint64_t not_before_usec) {
    Registry *registry = entry->registry;
    Facts *facts = &entry->facts;
    if (facts->read_usec && facts->read_usec >= not_before_usec)
        return facts;
    Facts before = *facts;
    facts_read(registry, mounts_by_id(registry->mounts, entry->mount_id), &entry->location.device,
               facts);
    /* So that what one query finds out reaches the published files and the watchers too. */
    if (before.read_usec && !facts_equal(&before, facts))
        registry_announce_change(registry);
    return facts;
}
