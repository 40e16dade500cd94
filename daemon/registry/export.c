#include "daemon/registry/export.h"

#include <sys/utsname.h>

#include "base/text.h"
#include "daemon/registry/answers.h"
#include "daemon/registry/sections.h"

typedef struct Listed {
    const ExportedDrive *drive;
    const Result *result;
} Listed;

typedef LIST(Listed) Listing;

static void listing_clear(Listing *listing) {
    free(listing->items);
}

static int add_check(const DeviceResults *results, const ExportedDrive *drive, Export *export) {
    const Study *study = device_find_study(results, KIND_CHECK);
    if (!study || results->recovered)
        return 0;
    ExportedCheck *exported = LIST_APPEND(export->checks);
    if (!exported)
        return -ENOMEM;
    const Result *answer = device_find_answer(results, &study->check.workload, "");
    *exported = (ExportedCheck){
        .device = study->device,
        .check = study->check,
        .busy = was_busy(&study->warnings),
        .burst = answer && answer->sustained.cliff_bytes && !study->sustained.cliff_bytes,
    };
    TEXT_SET(exported->mount, drive->name);
    TEXT_SET(exported->device.id, drive->facts->device.id);
    return 0;
}

static int add_sections(const Registry *registry, const ExportedDrive *drive, Export *export) {
    FOR_EACH(item, registry->entries) {
        const Entry *entry = *item;
        if (!entry->config || (drive->only && entry->config != drive->only) ||
            entry->state != ENTRY_PRESENT ||
            !streq(entry->location.device.id, drive->facts->device.id))
            continue;
        ExportedSection *exported = LIST_APPEND(export->sections);
        if (!exported)
            return -ENOMEM;
        TEXT_SET(exported->mount, drive->name);
        exported->section = registry_section(registry, entry->config);
    }
    return 0;
}

static int list_results(const DeviceResults *results, const ExportedDrive *drive,
                        const DeviceQuery *query, Listing *listing) {
    FOR_EACH_ANSWER(answer, results) {
        if (answer->result.run <= query->after)
            continue;
        Listed *listed = LIST_APPEND(*listing);
        if (!listed)
            return -ENOMEM;
        *listed = (Listed){.drive = drive, .result = &answer->result};
    }
    return 0;
}

static int compare_listed(const void *a, const void *b) {
    uint64_t left = ((const Listed *)a)->result->run;
    uint64_t right = ((const Listed *)b)->result->run;
    return (left > right) - (left < right);
}

static int add_page(const Registry *registry, Listing *listing, uint32_t limit, ExportReply *reply,
                    Error *error) {
    /* Encoding more at once would keep every other client waiting. */
    if (!limit && listing->n > MAX_PAGE)
        return fail(
            error, EDQUOT,
            "there are %zu results, and a reply holds %d; ask for pages with limit and after",
            listing->n, MAX_PAGE);
    if (listing->n > 1)
        qsort(listing->items, listing->n, sizeof(Listed), compare_listed);
    if (limit && listing->n > limit) {
        listing->n = limit;
        reply->next = listing->items[limit - 1].result->run;
    }
    FOR_EACH(listed, *listing) {
        Exported *exported = LIST_APPEND(reply->export.results);
        if (!exported)
            return fail_memory(error);
        TEXT_SET(exported->mount, listed->drive->name);
        int r = registry_recall(registry, listed->drive->facts, listed->result, &exported->result,
                                error);
        if (r < 0)
            return r;
    }
    return 0;
}

int registry_export(const Registry *registry, const ExportedDriveList *drives,
                    const DeviceQuery *query, ExportReply *reply, Error *error) {
    Export *export = &reply->export;
    struct utsname names = {0};
    uname(&names);
    *export = (Export){.format = EXPORT_FORMAT,
                       .version = EXPORT_VERSION,
                       .max_age_usec = registry->config->max_age_usec,
                       .ageless = registry->config->max_age_usec == 0};
    TEXT_SET(export->host, names.nodename);

    CLEANUP(listing_clear) Listing listing = {0};
    FOR_EACH(drive, *drives) {
        const DeviceResults *results = registry_results(registry, drive->facts);
        if (list_results(results, drive, query, &listing) < 0)
            return fail_memory(error);
        if (!query->after &&
            (add_check(results, drive, export) < 0 || add_sections(registry, drive, export) < 0))
            return fail_memory(error);
    }
    if (!query->after && listing.n == 0 && export->checks.n == 0)
        return fail(error, ENODATA, "there is no result to export yet; run tunectl sweep");
    return add_page(registry, &listing, query->limit, reply, error);
}
