/* From a query's path or name to a device: from memory if possible, and otherwise by a look-up. */
#include "base/files.h"
#include "base/text.h"
#include "daemon/server/call.h"

static int from_entry(Call *call, Entry *entry, Facts *ret, Error *error) {
    if (entry->state == ENTRY_MISSING)
        registry_retry_missing(call->service->registry, less_by(call->begun_usec, SEC));
    if (entry->state == ENTRY_LOCATING)
        return CALL_WAIT;
    if (entry->state == ENTRY_MISSING)
        return fail(error, ENOENT, "%s: %s", entry->path,
                    entry->absence ? entry->absence : "its drive is missing");
    *ret = *entry_facts(entry, connection_not_before_usec(call->connection));
    return 0;
}

static int from_path(Call *call, char *path, uint64_t number, Facts *ret, Error *error) {
    Registry *registry = call->service->registry;
    Entry *entry = registry_find(registry, path);
    if (entry)
        return from_entry(call, entry, ret, error);
    FOR_EACH(item, registry->entries)
        if (number && (*item)->state == ENTRY_PRESENT && (*item)->location.device_number == number)
            return from_entry(call, *item, ret, error);
    facts_read(registry, number ? mounts_by_number(registry->mounts, number) : NULL, NULL, ret);
    if (ret->device.id[0])
        return 0;

    int r = call_look_up(call, TASK_LOOK_UP, &path, 1, error);
    if (r == 0)
        ret->device = call->locations.items[0].device;
    return r;
}

static int from_name(Call *call, const char *name, Facts *ret, Error *error) {
    Registry *registry = call->service->registry;
    Entry *entry = registry_find(registry, name);
    if (entry)
        return from_entry(call, entry, ret, error);

    MountEntry *mount = device_find_mount("/sys", registry->mounts, name);
    if (mount)
        return from_path(call, (char *)mnt_fs_get_target(mount), mnt_fs_get_devno(mount), ret,
                         error);
    facts_read(registry, NULL, NULL, ret);
    if (device_describe_name("/sys", name, &ret->device) == 0)
        return ret->device.id[0]
                   ? 0
                   : fail(error, ENOENT,
                          "%s is not mounted, and only its filesystem can tell which disk it is",
                          name);

    FOR_EACH(item, registry->entries)
        if ((*item)->state == ENTRY_PRESENT && streq((*item)->location.device.id, name))
            return from_entry(call, *item, ret, error);
    /* A device that is not attached has no present facts but its id. */
    Device stored = {0};
    int r = store_get_device(call->service->store, name, &stored, error);
    TEXT_SET(ret->device.id, stored.id);
    return r;
}

/* Of the configured mounts on the device, the one that is named or holds the path; else the first.
 */
static int find_config(const Registry *registry, const char *path, const Facts *facts,
                       const MountConfig **ret) {
    MountEntry *mount = mounts_covering(registry->mounts, path);
    *ret = NULL;
    FOR_EACH(item, registry->entries) {
        const Entry *entry = *item;
        if (!entry->config)
            continue;
        if (entry->state == ENTRY_LOCATING &&
            (path[0] != '/' || (mount && mnt_fs_get_devno(mount) == entry->mount_number)))
            return CALL_WAIT;
        if (entry->state == ENTRY_PRESENT && streq(entry->location.device.id, facts->device.id) &&
            (!*ret || streq(entry->name, path) || path_is_within(path, entry->location.path)))
            *ret = entry->config;
    }
    return 0;
}

int call_find_target(Call *call, char *path, uint64_t device_number, Facts *ret,
                     const MountConfig **ret_config, Error *error) {
    int r = path[0] == '/' ? from_path(call, path, device_number, ret, error)
                           : from_name(call, path, ret, error);
    return r < 0 ? r : find_config(call->service->registry, path, ret, ret_config);
}
