/* Directories coming into the registry and leaving it. */
#include "daemon/registry/registry.h"

#include <sys/utsname.h>

#include "base/text.h"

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

int entry_remove(Entry *entry, Error *error) {
    /* For a configured mount, this only forgets a drive that is gone for good. */
    bool drive_is_gone = entry->state == ENTRY_MISSING && entry->mount_point;
    if (entry->config && !drive_is_gone)
        return fail(error, ENOTSUP,
                    "%s is configured, at %s; remove it there and reload the service", entry->path,
                    entry->config->origin);
    return entry_store(entry, "", error);
}

int registry_start(Registry *registry, StoreThread *store, Processes *processes,
                   struct event *changed, Error *error) {
    *registry = (Registry){.config = processes->config,
                           .store = store,
                           .processes = processes,
                           .changed = changed,
                           .generation = store_get_generation(store->store)};
    struct utsname names;
    if (uname(&names) == 0)
        TEXT_SET(registry->kernel, names.release);

    store_list_section_jobs(store->store, &registry->section_jobs);
    Registration stored = {0};
    while (store_next_registration(store->store, &stored)) {
        Entry *entry = must(registry_new_entry(registry, stored.path));
        entry->mount_point = must(strdup(stored.mount_point));
        entry->registered = stored.has_owner;
        entry->owner = stored.owner;
    }
    int r = store_end(store->store, error);
    if (r == 0)
        r = registry_watch_mounts(registry, error);
    return r < 0 ? r : registry_configure(registry, error);
}
