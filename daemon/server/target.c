/* From a query's path or name to a device: from memory if possible, and otherwise by a look-up. */
#include "daemon/server/methods.h"

static int from_entry(Call *call, Entry *entry, Facts *ret, Error *error) {
    if (entry->state == ENTRY_MISSING)
        registry_retry_missing(&call->service->registry, call->begun_usec);
    if (entry->state == ENTRY_LOCATING)
        return CALL_WAIT;
    if (entry->state == ENTRY_MISSING)
        return fail(error, ENOENT, "%s: %s", entry->path, entry->absence ?: "its drive is missing");
    *ret = *entry_facts(entry, connection_not_before_usec(call->connection));
    return 0;
}

static int from_path(Call *call, char *path, uint64_t number, Facts *ret, Error *error) {
    Registry *registry = &call->service->registry;
    Entry *named = registry_find(registry, path);
    if (named)
        return from_entry(call, named, ret, error);
    FOR_EACH_LINKED(entry, &registry->entries)
        if (number && entry->state == ENTRY_PRESENT && entry->location.device_number == number)
            return from_entry(call, entry, ret, error);
    MountEntry *mount =
        number ? mnt_table_find_devno(registry->mounts, number, MNT_ITER_BACKWARD) : NULL;
    facts_read(registry, mount, NULL, ret);
    if (ret->device.id[0])
        return 0;

    int r = call_look_up(call, TASK_LOOK_UP, path, error);
    if (r < 0)
        return r;
    ret->device = call->locations.items[0].device;
    return 0;
}

static int from_device_id(Call *call, const char *id, Facts *ret, Error *error) {
    Entry *entry = registry_find_on(&call->service->registry, id);
    if (entry)
        return from_entry(call, entry, ret, error);
    if (!snapshot_find_device(&call->service->store.snapshot, id)->id)
        return fail(error, ENOENT, "%s is no absolute path, and no known mount or device", id);
    /* A device that is not attached has no present facts but its id. */
    TEXT_SET(ret->device.id, id);
    return 0;
}

/* A mount's name, a kernel name such as nvme0n1, or a device's id. */
static int from_name(Call *call, const char *name, Facts *ret, Error *error) {
    Registry *registry = &call->service->registry;
    Entry *entry = registry_find(registry, name);
    if (entry)
        return from_entry(call, entry, ret, error);

    MountEntry *mount = device_find_mount("/sys", registry->mounts, name);
    if (mount)
        return from_path(call, (char *)mnt_fs_get_target(mount), mnt_fs_get_devno(mount), ret,
                         error);
    facts_read(registry, NULL, NULL, ret);
    if (device_describe_name("/sys", name, &ret->device) < 0)
        return from_device_id(call, name, ret, error);
    if (!ret->device.id[0])
        return fail(error, ENOENT,
                    "%s is not mounted, and only its filesystem can tell which disk it is", name);
    return 0;
}

/* Whether a configured mount that may be on the path's device is still being looked up. */
static bool config_may_come(const Registry *registry, const char *path) {
    MountEntry *mount = mounts_covering(registry->mounts, path);
    FOR_EACH_LINKED(entry, &registry->entries) {
        bool may_be_it =
            path[0] != '/' || (mount && mnt_fs_get_devno(mount) == entry->mount_number);
        if (entry->config && entry->state == ENTRY_LOCATING && may_be_it)
            return true;
    }
    return false;
}

int call_find_target(Call *call, char *path, uint64_t device_number, Target *ret, Error *error) {
    int r = path[0] == '/' ? from_path(call, path, device_number, &ret->facts, error)
                           : from_name(call, path, &ret->facts, error);
    if (r < 0)
        return r;
    const Registry *registry = &call->service->registry;
    if (config_may_come(registry, path))
        return CALL_WAIT;
    ret->config = registry_find_config(registry, ret->facts.device.id, path);
    return 0;
}
