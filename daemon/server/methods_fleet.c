/* Methods that carry results between hosts. */
#include <sys/utsname.h>

#include "daemon/server/methods.h"

typedef struct Listed {
    const Facts *facts;
    const char *name; /* Of its mount. */
    const Result *result;
} Listed;

/* One page of an export. */
typedef struct Exporter {
    Registry *registry;
    const DeviceQuery *query;
    ExportReply *reply;
    LIST(Listed) listed; /* The results from the page's start on, of the drives so far. */
} Exporter;

static void exporter_done(Exporter *exporter) {
    free(exporter->listed.items);
}

static int add_check(const DeviceResults *results, const Facts *facts, const char *name,
                     Export *export) {
    const Study *study = device_find_study(results, KIND_CHECK);
    if (!study || results->recovered)
        return 0;
    const Result *answer = device_find_answer(results, &study->check.workload, "");
    ExportedCheck exported = {
        .device = study->device,
        .check = study->check,
        .busy = was_busy(&study->warnings),
        .burst = answer && answer->sustained.cliff_bytes && !study->sustained.cliff_bytes,
    };
    TEXT_SET(exported.mount, name);
    TEXT_SET(exported.device.id, facts->device.id);
    return LIST_PUSH(export->checks, exported);
}

/* `only` is the one section to list. NULL lists all that are on the drive. */
static int add_drive(Exporter *exporter, const Facts *facts, const char *name,
                     const MountConfig *only) {
    const DeviceResults *results = registry_results(exporter->registry, facts);
    Export *export = &exporter->reply->export;
    FOR_EACH_LINKED(answer, &results->answers) {
        Listed listed = {.facts = facts, .name = name, .result = &answer->result};
        if (answer->result.run > exporter->query->after && LIST_PUSH(exporter->listed, listed) < 0)
            return -ENOMEM;
    }
    /* Only the first page has the sections and the checks. */
    if (exporter->query->after)
        return 0;
    FOR_EACH_LINKED(entry, &exporter->registry->entries) {
        const MountConfig *config = entry->config;
        if (!config || (only && config != only) || !entry_is_on(entry, facts->device.id))
            continue;
        ExportedSection exported = {.section = registry_section(exporter->registry, config)};
        TEXT_SET(exported.mount, name);
        if (LIST_PUSH(export->sections, exported) < 0)
            return -ENOMEM;
    }
    return add_check(results, facts, name, export);
}

/* It is named for its configured mount, else for any mount on it, else as the kernel names it. */
static int add_target(Exporter *exporter, const Target *target) {
    const Entry *entry = registry_find_on(exporter->registry, target->facts.device.id);
    const char *name = entry ? entry->name : target->facts.device.name;
    return add_drive(exporter, &target->facts, target->config ? target->config->name : name,
                     target->config);
}

static int add_mounts(Exporter *exporter, uint64_t not_before_usec) {
    const Registry *registry = exporter->registry;
    FOR_EACH_LINKED(entry, &registry->entries) {
        if (entry->state != ENTRY_PRESENT ||
            registry_find_on(registry, entry->location.device.id) != entry)
            continue;
        const Facts *facts = entry_facts(entry, not_before_usec);
        const MountConfig *config = registry_find_config(registry, facts->device.id, entry->path);
        if (add_drive(exporter, facts, config ? config->name : entry->name, NULL) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int compare_listed(const void *a, const void *b) {
    return COMPARE(((const Listed *)a)->result->run, ((const Listed *)b)->result->run);
}

static int fill_page(Exporter *exporter, Error *error) {
    Export *export = &exporter->reply->export;
    size_t n = exporter->listed.n;
    uint32_t limit = exporter->query->limit;
    if (!exporter->query->after && n == 0 && export->checks.n == 0)
        return fail(error, ENODATA, "there is no result to export yet; run tunectl sweep");
    /* Encoding more at once would keep every other client waiting. */
    if (!limit && n > MAX_PAGE)
        return fail(
            error, EDQUOT,
            "there are %zu results, and a reply holds %d; ask for pages with limit and after", n,
            MAX_PAGE);
    if (n > 1)
        qsort(exporter->listed.items, n, sizeof(Listed), compare_listed);
    if (limit && n > limit) {
        exporter->listed.n = limit;
        exporter->reply->next = exporter->listed.items[limit - 1].result->run;
    }
    FOR_EACH(listed, exporter->listed) {
        Exported *exported = LIST_APPEND(export->results);
        if (!exported || registry_recall(exporter->registry, listed->facts, listed->result,
                                         &exported->result, error) < 0)
            return fail_memory(error);
        TEXT_SET(exported->mount, listed->name);
    }
    return 0;
}

static int export_results(Call *call, Error *error) {
    const DeviceQuery *query = call->in;
    ExportReply *reply = call->out;
    Registry *registry = &call->service->registry;
    if (installations_refresh_for_call(registry, call->begun_usec) ||
        (!query->path && registry_is_locating(registry)))
        return CALL_WAIT;
    Target target;
    int r =
        query->path ? call_find_target(call, query->path, query->device_number, &target, error) : 0;
    if (r < 0)
        return r;

    struct utsname names = {0};
    uname(&names);
    reply->export = (Export){.format = EXPORT_FORMAT,
                             .version = EXPORT_VERSION,
                             .max_age_usec = registry->config->max_age_usec,
                             .ageless = registry->config->max_age_usec == 0};
    TEXT_SET(reply->export.host, names.nodename);
    CLEANUP(exporter_done)
    Exporter exporter = {.registry = registry, .query = query, .reply = reply};
    r = query->path ? add_target(&exporter, &target)
                    : add_mounts(&exporter, connection_not_before_usec(call->connection));
    return r < 0 ? fail_memory(error) : fill_page(&exporter, error);
}

static int import_results(Call *call, Error *error) {
    const ImportRequest *request = call->in;
    Registry *registry = &call->service->registry;
    int r = export_check(&request->export, error);
    if (r < 0)
        return r;
    if (registry_is_locating(registry))
        return CALL_WAIT;

    Entry *only = NULL;
    r = request->path ? call_register(call, request->path, &only, error) : call_begin_change(call);
    if (r < 0)
        return r;
    return registry_import(registry, request, only, call->out, error);
}

const Method fleet_methods[] = {
    METHOD(Export, .run = export_results),
    METHOD(Import, .access = ACCESS_OWNER, .after_files = true, .run = import_results),
    {0},
};
