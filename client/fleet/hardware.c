#include "client/fleet/hardware.h"

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "model/names.h"

/* A kind with enough drives to be judged is odd only if another is this many times as common. */
enum { RARITY = 10 };

static void add_drive(Drives *drives, const Export *export, const char *mount, const Drive *seen) {
    Drive *drive = NULL;
    FOR_EACH(known, *drives)
        if (streq(known->host, export->host) && streq(known->mount, mount))
            drive = known;
    if (drive && drive->seen_at > seen->seen_at)
        return;
    if (!drive)
        drive = LIST_ADD(*drives);
    *drive = *seen;
    TEXT_SET(drive->host, export->host);
    TEXT_SET(drive->mount, mount);
}

void drives_add(Drives *drives, const Export *export, const char *file) {
    FOR_EACH(result, export->results) {
        const Result *found = &result->result;
        Drive seen = {.file = file, .seen_at = found->measured_at, .device = found->device};
        add_drive(drives, export, result->mount, &seen);
    }
    FOR_EACH(exported, export->checks) {
        Drive seen = {
            .file = file, .seen_at = exported->check.measured_at, .device = exported->device};
        TEXT_SET(seen.failure, exported->check.failure);
        add_drive(drives, export, exported->mount, &seen);
    }
}

/* What other hosts have in this drive's place: under the same name, or made of the same model.
 * `host_has` is room for a flag for each kind. */
static const Drive *find_usual(const Drives *drives, const Drive *own, bool *host_has) {
    memset(host_has, 0, drives->n * sizeof *host_has);
    FOR_EACH(drive, *drives)
        host_has[drive->kind] |= streq(drive->host, own->host);

    const Drive *usual = own;
    FOR_EACH(other, *drives) {
        if (host_has[other->kind] || other->n_alike <= usual->n_alike)
            continue;
        if (streq(other->mount, own->mount) || streq(other->device.model, own->device.model))
            usual = other;
    }
    if (usual == own || (own->n_alike >= LEAST_PEERS && usual->n_alike < RARITY * own->n_alike))
        return NULL;
    return usual;
}

/* The most members at any layer of a layout such as "lvm on raid0 of 4 by 512 KiB". */
static uint64_t count_members(const char *layout) {
    uint64_t most = 1;
    for (const char *at = strstr(layout, " of "); at; at = strstr(at, " of ")) {
        at += strlen(" of ");
        uint64_t members = next_count(&at);
        most = MAX(most, members);
    }
    return most;
}

static void note_odd(const Drive *own, const Drive *usual, FleetReport *report) {
    const Device *has = &own->device;
    const Device *others_have = &usual->device;
    uint64_t missing = less_by(count_members(others_have->layout), count_members(has->layout));
    bool degraded = missing > 0 && streq(has->model, others_have->model);
    const char *difference = degraded
                                 ? PATH("lacks %ju member%s", (uintmax_t)missing, PLURAL(missing))
                                 : PATH("has another %s", device_kind_differs(has, others_have));
    report_note(degraded ? &report->degraded : &report->odd, own->host, own->file, own->mount,
                PATH("%s: it is (%s), and %zu others are (%s)", difference, KIND_TEXT(has),
                     usual->n_alike, KIND_TEXT(others_have)));
}

static void sort_into_kinds(Drives *drives) {
    FOR_EACH(drive, *drives) {
        while (device_kind_differs(&drives->items[drive->kind].device, &drive->device))
            drive->kind++;
        drives->items[drive->kind].n_alike++;
    }
    FOR_EACH(drive, *drives)
        drive->n_alike = drives->items[drive->kind].n_alike;
}

void drives_judge(Drives *drives, FleetReport *report) {
    AUTO_FREE bool *host_has = must(calloc(drives->n + 1, sizeof *host_has));
    sort_into_kinds(drives);
    FOR_EACH(drive, *drives) {
        if (drive->failure[0])
            report_note(&report->failing, drive->host, drive->file, drive->mount, drive->failure);
        const Drive *usual = find_usual(drives, drive, host_has);
        if (usual)
            note_odd(drive, usual, report);
    }
}
