/* Methods that carry results between hosts. */
#include "base/text.h"
#include "daemon/registry/export.h"
#include "daemon/registry/import.h"
#include "daemon/registry/installations.h"
#include "daemon/registry/sections.h"
#include "daemon/server/directories.h"
#include "daemon/server/methods.h"
#include "daemon/server/target.h"

/* That of its configured mount, else of any mount on it, else the kernel's. */
static const char *name_target(const Registry *registry, const Target *target) {
    if (target->config)
        return target->config->name;
    FOR_EACH(item, registry->entries)
        if ((*item)->state == ENTRY_PRESENT &&
            streq((*item)->location.device.id, target->facts.device.id))
            return (*item)->name;
    return target->facts.device.name;
}

static int export_device(Call *call, const DeviceQuery *query, ExportReply *reply, Error *error) {
    const Registry *registry = call->service->registry;
    Target target;
    int r = call_find_target(call, query->path, query->device_number, &target, error);
    if (r < 0)
        return r;
    ExportedDrive drive = {
        .facts = &target.facts, .name = name_target(registry, &target), .only = target.config};
    return registry_export(registry, &(ExportedDriveList){.items = &drive, .n = 1}, query, reply,
                           error);
}

static bool is_listed(const ExportedDriveList *drives, const Facts *facts) {
    FOR_EACH(drive, *drives)
        if (streq(drive->facts->device.id, facts->device.id))
            return true;
    return false;
}

static int export_mounts(Call *call, const DeviceQuery *query, ExportReply *reply, Error *error) {
    Registry *registry = call->service->registry;
    if (registry_is_locating(registry))
        return CALL_WAIT;
    AUTO_FREE ExportedDrive *room = calloc(registry->entries.n + 1, sizeof *room);
    if (!room)
        return fail_memory(error);
    ExportedDriveList drives = {.items = room};
    FOR_EACH(item, registry->entries) {
        if ((*item)->state != ENTRY_PRESENT)
            continue;
        const Facts *facts = entry_facts(*item, connection_not_before_usec(call->connection));
        if (is_listed(&drives, facts))
            continue;
        const MountConfig *config = registry_find_config(registry, facts->device.id, (*item)->path);
        drives.items[drives.n++] =
            (ExportedDrive){.facts = facts, .name = config ? config->name : (*item)->name};
    }
    return registry_export(registry, &drives, query, reply, error);
}

static int export_results(Call *call, const void *in, void *out, Error *error) {
    const DeviceQuery *query = in;
    if (installations_refresh_for_call(call->service->registry, call->begun_usec))
        return CALL_WAIT;
    return query->path ? export_device(call, query, out, error)
                       : export_mounts(call, query, out, error);
}

static int import_results(Call *call, const void *in, void *out, Error *error) {
    const ImportRequest *request = in;
    Registry *registry = call->service->registry;
    int r = export_check(&request->export, error);
    if (r < 0)
        return r;
    if (registry_is_locating(registry))
        return CALL_WAIT;

    Entry *only = NULL;
    r = request->path ? call_register(call, request->path, &only, error) : call_begin_change(call);
    if (r < 0)
        return r;
    return registry_import(registry, request, only, out, error);
}

const Method fleet_methods[] = {
    METHOD(Export, .run = export_results),
    METHOD(Import, .access = ACCESS_OWNER, .after_files = true, .run = import_results),
    {0},
};
