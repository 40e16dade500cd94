/* Methods that carry results between hosts. */
#include <sys/utsname.h>

#include "base/text.h"
#include "daemon/registry/installations.h"
#include "daemon/registry/transfer.h"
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

static int export_device(Call *call, const DeviceQuery *query, Export *export, Error *error) {
    const Registry *registry = call->service->registry;
    Target target;
    int r = call_find_target(call, query->path, query->device_number, &target, error);
    if (r < 0)
        return r;
    return registry_export(registry, &target.facts, name_target(registry, &target), query->jobs,
                           export, error);
}

static int export_mounts(Call *call, bool jobs, Export *export, Error *error) {
    Registry *registry = call->service->registry;
    if (registry_is_locating(registry))
        return CALL_WAIT;
    FOR_EACH(item, registry->entries) {
        if ((*item)->state != ENTRY_PRESENT)
            continue;
        const Facts *facts = entry_facts(*item, connection_not_before_usec(call->connection));
        int r = registry_export(registry, facts, (*item)->name, jobs, export, error);
        if (r < 0)
            return r;
    }
    return 0;
}

static int export_results(Call *call, const void *in, void *out, Error *error) {
    const DeviceQuery *query = in;
    Export *export = &((ExportReply *)out)->export;
    if (installations_refresh_for_call(call->service->registry, call->begun_usec))
        return CALL_WAIT;
    struct utsname names = {0};
    uname(&names);
    *export = (Export){.format = EXPORT_FORMAT, .version = EXPORT_VERSION_TRANSFERS};
    TEXT_SET(export->host, names.nodename);
    int r = query->path ? export_device(call, query, export, error)
                        : export_mounts(call, query->jobs, export, error);
    if (r == 0 && export->results.n == 0 && export->checks.n == 0)
        return fail(error, ENODATA, "there is no result to export yet; run tunectl sweep");
    return r;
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
    METHOD(Export, DeviceQuery, ExportReply, .run = export_results),
    METHOD(Import, ImportRequest, ImportReply, .access = ACCESS_OWNER, .after_files = true,
           .run = import_results),
    {0},
};
