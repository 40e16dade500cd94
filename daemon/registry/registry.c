/* Entries coming and going. */
#include "daemon/registry/registry.h"

#include <sys/utsname.h>

#include "base/text.h"

static void entry_free(Entry *entry) {
    lookup_cancel(entry->lookup);
    free(entry->path);
    free(entry->mount_point);
    free(entry->absence);
    Credentials_clear(&entry->owner);
    Location_clear(&entry->location);
    free(entry);
}
DEFINE_CLEANUP(Entry *, entry_free)

/* /mnt/nvme is "mnt-nvme". Where that would be ambiguous, a hash of the path follows. */
static void name_entry(Entry *entry) {
    if (entry->config) {
        TEXT_SET(entry->name, entry->config->name);
        return;
    }
    char name[100], plain[100];
    TEXT_SET(name, entry->path[1] ? entry->path + 1 : "-");
    for (char *slash = name; (slash = strchr(slash, '/'));)
        *slash = '-';
    TEXT_SET(plain, name);
    text_make_name(plain);
    TEXT_SET(entry->name, plain);
    if (!streq(plain, name) || strchr(entry->path, '-') || strlen(entry->path) > sizeof name ||
        config_find_mount(entry->registry->config, plain))
        TEXT_APPEND(entry->name, "--%08x", (unsigned)text_hash(entry->path));
}

Entry *registry_find(const Registry *registry, const char *key) {
    FOR_EACH(item, registry->entries) {
        Entry *entry = *item;
        if (key[0] == '/' ? streq(entry->path, key) ||
                                (entry->location.path && streq(entry->location.path, key))
                          : streq(entry->name, key))
            return entry;
    }
    return NULL;
}

static Entry *add_entry(Registry *registry, const char *path) {
    CLEANUP(entry_freep) Entry *entry = calloc(1, sizeof *entry);
    if (!entry || !(entry->path = strdup(path)))
        return NULL;
    Entry **slot = LIST_APPEND(registry->entries);
    if (!slot)
        return NULL;
    entry->registry = registry;
    name_entry(entry);
    return *slot = TAKE(entry);
}

static int compare_paths(const void *a, const void *b) {
    return strcmp((*(Entry *const *)a)->path, (*(Entry *const *)b)->path);
}

/* Also sorts the rest, so that lists are the same after a restart. */
static void drop_unwanted(Registry *registry) {
    size_t kept = 0;
    FOR_EACH(item, registry->entries) {
        if ((*item)->registered || (*item)->config)
            registry->entries.items[kept++] = *item;
        else
            entry_free(*item);
    }
    registry->entries.n = kept;
    if (kept > 1)
        qsort(registry->entries.items, kept, sizeof(Entry *), compare_paths);
    registry->revision++;
    event_active(registry->changed, 0, 0);
}

int registry_configure(Registry *registry, Error *error) {
    int r = 0;
    FOR_EACH(item, registry->entries)
        (*item)->config = NULL;
    FOR_EACH(mount, registry->config->mounts) {
        Entry *entry = registry_find(registry, mount->path);
        if (!entry || entry->config)
            entry = add_entry(registry, mount->path);
        if (entry)
            entry->config = mount;
        else
            r = fail_memory(error);
    }
    drop_unwanted(registry);
    FOR_EACH(item, registry->entries) {
        name_entry(*item);
        if ((*item)->state != ENTRY_PRESENT || (*item)->config)
            entry_locate(*item);
    }
    return r;
}

int registry_add(Registry *registry, const Credentials *caller, const Location *location,
                 Entry **ret, Error *error) {
    Entry *entry = registry_find(registry, location->path);
    if (!entry) {
        if (registry->entries.n >= registry->config->limits.mounts)
            return fail(error, EDQUOT,
                        "%zu directories are registered, which is the limit (mounts); see tunectl "
                        "unregister",
                        registry->entries.n);
        entry = add_entry(registry, location->path);
        if (!entry)
            return fail_memory(error);
        entry->registered = true;
        int r = schema_copy(&Credentials_schema, caller, &entry->owner) < 0
                    ? fail_memory(error)
                    : entry_settle(entry, location, error);
        entry->registered = r == 0;
        drop_unwanted(registry);
        if (r < 0)
            return r;
    }
    *ret = entry;
    return entry_settle(entry, location, error);
}

int registry_remove(Registry *registry, Entry *entry, Error *error) {
    /* For a configured mount, this only forgets a drive that is gone for good. */
    if (entry->config && !(entry->state == ENTRY_MISSING && entry->mount_point))
        return fail(error, ENOTSUP,
                    "%s is configured, at %s; remove it there and reload the service", entry->path,
                    entry->config->origin);
    int r = store_delete_registration(registry->store, entry->path, error);
    if (r < 0)
        return r;
    entry->registered = false;
    free(TAKE(entry->mount_point));
    if (entry->config)
        entry_locate(entry);
    drop_unwanted(registry);
    return 0;
}

static int load_registration(void *userdata, const Registration *registration, Error *error) {
    Entry *entry = add_entry(userdata, registration->path);
    if (!entry || !(entry->mount_point = strdup(registration->mount_point)))
        return fail_memory(error);
    entry->registered = registration->owner;
    int r = entry->registered ? schema_from_text(&Credentials_schema, registration->owner,
                                                 IGNORE_UNKNOWN, &entry->owner, error)
                              : 0;
    return r < 0 ? fail(error, EIO, "cannot load the registration of %s: %s", entry->path,
                        error->message)
                 : 0;
}

DEFINE_CLEANUP(Registry *, registry_free)

int registry_new(const Config *config, Store *store, Lookups *lookups, struct event *changed,
                 Registry **ret, Error *error) {
    CLEANUP(registry_freep) Registry *registry = calloc(1, sizeof *registry);
    if (!registry)
        return fail_memory(error);
    *registry = (Registry){.config = config,
                           .store = store,
                           .lookups = lookups,
                           .changed = changed,
                           .mountinfo_fd = -1};
    struct utsname names;
    if (uname(&names) == 0)
        TEXT_SET(registry->kernel, names.release);

    int r = registry_watch_mounts(registry, error);
    if (r == 0)
        r = store_get_generation(store, &registry->generation, error);
    if (r == 0)
        r = store_each_registration(store, load_registration, registry, error);
    if (r == 0)
        r = registry_configure(registry, error);
    if (r == 0)
        *ret = TAKE(registry);
    return r;
}

void registry_free(Registry *registry) {
    if (!registry)
        return;
    FOR_EACH(item, registry->entries)
        entry_free(*item);
    free(registry->entries.items);
    event_release(registry->mount_watch);
    close_indirect(&registry->mountinfo_fd);
    mnt_unref_table(registry->mounts);
    free(registry);
}
