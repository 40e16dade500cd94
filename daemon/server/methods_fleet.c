/* Methods that carry results between hosts. */
#include <sys/utsname.h>

#include "base/text.h"
#include "daemon/server/call.h"

static int export_device(Call *call, const DeviceQuery *query, Export *export, Error *error) {
    const Registry *registry = call->service->registry;
    Facts facts;
    const MountConfig *config = NULL;
    int r = call_find_target(call, query->path, query->device_number, &facts, &config, error);
    if (r < 0)
        return r;
    const char *name = config ? config->name : NULL;
    FOR_EACH(item, registry->entries)
        if (!name && (*item)->state == ENTRY_PRESENT &&
            streq((*item)->location.device.id, facts.device.id))
            name = (*item)->name;
    return registry_export(registry, &facts, name ? name : facts.device.name, export, error);
}

static int export_mounts(Call *call, Export *export, Error *error) {
    Registry *registry = call->service->registry;
    int r = registry_is_locating(registry) ? CALL_WAIT : 0;
    FOR_EACH(item, registry->entries)
        if (r == 0 && (*item)->state == ENTRY_PRESENT)
            r = registry_export(registry,
                                entry_facts(*item, connection_not_before_usec(call->connection)),
                                (*item)->name, export, error);
    return r;
}

static int export_results(Call *call, const void *in, void *out, Error *error) {
    const DeviceQuery *query = in;
    Export *export = &((ExportReply *)out)->export;
    struct utsname names = {0};
    uname(&names);
    *export = (Export){.format = EXPORT_FORMAT, .version = EXPORT_VERSION};
    TEXT_SET(export->host, names.nodename);
    int r = query->path ? export_device(call, query, export, error)
                        : export_mounts(call, export, error);
    if (r == 0 && export->results.n == 0)
        return fail(error, ENODATA, "there is no result to export yet; run tunectl sweep");
    return r;
}

static int import_results(Call *call, const void *in, void *out, Error *error) {
    const ImportRequest *request = in;
    Registry *registry = call->service->registry;
    Entry *only = NULL;
    int r = export_check(&request->export, error);
    if (r == 0 && registry_is_locating(registry))
        r = CALL_WAIT;
    if (r == 0 && request->path)
        r = call_register(call, request->path, &only, error);
    return r < 0 ? r : registry_import(registry, &request->export, only, out, error);
}

const Method fleet_methods[] = {
    {"Export", &DeviceQuery_schema, &ExportReply_schema, .run = export_results},
    {"Import", &ImportRequest_schema, &ImportReply_schema, ACCESS_OWNER, .run = import_results},
    {0},
};
