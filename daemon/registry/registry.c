#include "daemon/registry/registry.h"

#include <sys/utsname.h>

#include "base/text.h"
#include "daemon/common/log.h"
#include "daemon/common/loop.h"
#include "daemon/registry/installations.h"

int registry_configure(Registry *registry, Error *error) {
    int r = 0;
    FOR_EACH(item, registry->entries)
        (*item)->config = NULL;
    FOR_EACH(mount, registry->config->mounts) {
        Entry *entry = registry_find(registry, mount->path);
        if (!entry || entry->config)
            entry = registry_new_entry(registry, mount->path);
        if (entry)
            entry->config = mount;
        else
            r = fail_memory(error);
    }
    registry_prune(registry);
    FOR_EACH(item, registry->entries) {
        entry_update_name(*item);
        if ((*item)->state != ENTRY_PRESENT || (*item)->config)
            entry_locate(*item);
    }
    return r;
}

int registry_add(Registry *registry, const Credentials *caller, const Location *location,
                 Error *error) {
    Entry *entry = registry_find(registry, location->path);
    if (entry)
        return entry_settle(entry, location, error);
    if (registry->entries.n >= registry->config->limits.mounts)
        return fail(error, EDQUOT,
                    "%zu directories are registered, which is the limit (mounts); see tunectl "
                    "unregister",
                    registry->entries.n);

    entry = registry_new_entry(registry, location->path);
    if (!entry)
        return fail_memory(error);
    entry->registered = true;
    int r = schema_copy(&Credentials_schema, caller, &entry->owner) < 0 ? fail_memory(error) : 0;
    if (r == 0)
        r = entry_settle(entry, location, error);
    if (r < 0)
        entry->registered = false;
    registry_prune(registry);
    return r;
}

typedef struct Removal {
    StoreTask task;
    Registry *registry;
    char path[PATH_MAX];
} Removal;

static int write_removal(StoreTask *task, Store *store, Error *error) {
    return store_delete_registration(store, ((Removal *)task)->path, error);
}

static void on_removal_written(StoreTask *task, int result, const Error *error) {
    AUTO_FREE Removal *removal = (Removal *)task;
    Entry *entry = registry_find(removal->registry, removal->path);
    if (!entry)
        return;
    entry->removing = false;
    if (result < 0) {
        log_line(LOG_WARNING, "cannot unregister %s: %s", entry->path, error->message);
        return;
    }
    entry->registered = false;
    free(TAKE(entry->mount_point));
    if (entry->config)
        entry_locate(entry);
    registry_prune(removal->registry);
}

int registry_remove(Registry *registry, Entry *entry, Error *error) {
    /* For a configured mount, this only forgets a drive that is gone for good. */
    bool drive_is_gone = entry->state == ENTRY_MISSING && entry->mount_point;
    if (entry->config && !drive_is_gone)
        return fail(error, ENOTSUP,
                    "%s is configured, at %s; remove it there and reload the service", entry->path,
                    entry->config->origin);
    Removal *removal = malloc(sizeof *removal);
    if (!removal)
        return fail_memory(error);
    *removal =
        (Removal){.task = {.access = STORE_WRITE, .run = write_removal, .done = on_removal_written},
                  .registry = registry};
    TEXT_SET(removal->path, entry->path);
    entry->removing = true;
    store_thread_add(registry->store, &removal->task);
    return 0;
}

static int load_registration(void *userdata, const Registration *registration, Error *error) {
    Entry *entry = registry_new_entry(userdata, registration->path);
    if (!entry)
        return fail_memory(error);
    entry->mount_point = strdup(registration->mount_point);
    if (!entry->mount_point)
        return fail_memory(error);
    if (!registration->owner)
        return 0;
    entry->registered = true;
    if (schema_from_text(&Credentials_schema, registration->owner, IGNORE_UNKNOWN, &entry->owner,
                         error) < 0)
        return fail(error, EIO, "cannot load the registration of %s: %s", entry->path,
                    error->message);
    return 0;
}

DEFINE_CLEANUP(Registry *, registry_free)

int registry_new(const Config *config, StoreThread *store, Lookups *lookups, struct event *changed,
                 Registry **ret, Error *error) {
    CLEANUP(registry_freep) Registry *registry = malloc(sizeof *registry);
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
        r = store_get_generation(store->store, &registry->generation, error);
    if (r == 0)
        r = store_list_section_jobs(store->store, &registry->section_jobs, error);
    if (r == 0)
        r = store_each_registration(store->store, load_registration, registry, error);
    if (r == 0)
        r = registry_configure(registry, error);
    if (r < 0)
        return r;
    *ret = TAKE(registry);
    return 0;
}

void registry_free(Registry *registry) {
    if (!registry)
        return;
    FOR_EACH(item, registry->entries)
        entry_free(*item);
    free(registry->entries.items);
    free(registry->section_jobs.items);
    installations_clear(registry);
    event_release(registry->mount_watch);
    close_indirect(&registry->mountinfo_fd);
    mnt_unref_table(registry->mounts);
    free(registry);
}
