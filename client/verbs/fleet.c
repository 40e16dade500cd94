/* fleet holds each host's drives against the others: their speed, and their hardware.
 * proto/internal.varlink documents its report. */
#include "base/numbers.h"
#include "client/cli/command.h"
#include "client/cli/user_file.h"

enum { LEAST_PEERS = 3 };

/* A kind with enough drives to be judged is odd only if another is this many times as common. */
enum { RARITY = 10 };

/* Slow means that the whole interval lies this far below the median, or further where peers
 * scatter. */
#define LEAST_SHORTFALL 0.1
#define MOST_SHORTFALL 0.4
#define DEVIATIONS (3 * 1.4826) /* Three standard deviations, in median absolute ones. */

/* A host's mount, as one sweep, import or check saw it. */
typedef struct Drive {
    char *file, *host, *mount;
    Device device;
    uint64_t measured_at;
    char *failure; /* Of a check that could not measure it. */

    Rate read, write;
    char *workload;  /* With the job, host and mount, what a later measurement replaces. */
    char *group;     /* The kind of drive and the workload: peers share it. */
    WorkloadJob job; /* They share this too: two jobs may have one label. */

    size_t kind;    /* The index of the first drive of its kind. */
    size_t n_alike; /* Drives of its kind in the fleet, itself included. */
} Drive;

typedef LIST(Drive) Drives;

typedef struct Fleet {
    Drives latest;    /* One for each host and mount. */
    Drives peers;     /* Those that were measured on their own host, while it was quiet. */
    StringList texts; /* What the drives point to. */
    FleetReport report;
} Fleet;

static void fleet_done(Fleet *fleet) {
    free(fleet->latest.items);
    free(fleet->peers.items);
    string_list_clear(&fleet->texts);
    FleetReport_clear(&fleet->report);
}

static char *keep_text(Fleet *fleet, const char *text) {
    strings_add(&fleet->texts, text);
    return fleet->texts.items[fleet->texts.n - 1];
}

/* `message` may be NULL. */
static void note(NotedDriveList *list, const Drive *drive, const char *message) {
    NotedDrive borrowed = {.host = drive->host,
                           .file = drive->file,
                           .mount = drive->mount,
                           .message = (char *)message};
    must_succeed(schema_copy(&NotedDrive_schema, &borrowed, LIST_ADD(*list)));
}

static void add_latest(Drives *latest, const Drive *seen) {
    FOR_EACH(known, *latest) {
        if (!streq(known->host, seen->host) || !streq(known->mount, seen->mount))
            continue;
        if (known->measured_at <= seen->measured_at)
            *known = *seen;
        return;
    }
    *LIST_ADD(*latest) = *seen;
}

/* `variant` is what else sets its rates apart from others of that workload. */
static void add_peer(Fleet *fleet, Drive *seen, const Workload *workload, const char *variant) {
    seen->workload = keep_text(fleet, PATH("%s%s", WORKLOAD_TEXT(workload), variant));
    seen->group = keep_text(fleet, PATH("%s; %s", KIND_TEXT(&seen->device), seen->workload));
    seen->job = workload->job;
    *LIST_ADD(fleet->peers) = *seen;
}

static void add_result(Fleet *fleet, Drive seen, const Exported *exported) {
    const Result *result = &exported->result;
    seen.mount = keep_text(fleet, exported->mount);
    seen.device = result->device;
    seen.measured_at = result->measured_at;
    seen.read = result->read;
    seen.write = result->write;
    add_latest(&fleet->latest, &seen);

    uint32_t major = result_program(result)->major;
    if (result->source == SOURCE_IMPORTED)
        fleet->report.imported++;
    else if (was_busy(&result->warnings))
        note(&fleet->report.busy, &seen, NULL);
    else
        add_peer(fleet, &seen, &result->workload, major ? PATH(", version %u", major) : "");
}

static void add_check(Fleet *fleet, Drive seen, const ExportedCheck *exported) {
    const Check *check = &exported->check;
    seen.mount = keep_text(fleet, exported->mount);
    seen.device = exported->device;
    seen.measured_at = check->measured_at;
    seen.failure = check->failure[0] ? keep_text(fleet, check->failure) : NULL;
    seen.read = check->read;
    seen.write = check->write;
    add_latest(&fleet->latest, &seen);

    if (seen.failure)
        return;
    if (exported->busy)
        note(&fleet->report.busy, &seen, NULL);
    else
        add_peer(fleet, &seen, &check->workload, exported->burst ? ", before the cliff" : "");
}

/* One host's broken file must not hide what the others show. */
static void add_file(Fleet *fleet, const char *file, Error *error) {
    SCOPED(Export) export = {0};
    if (user_export_read(file, &export, error) < 0) {
        notice("%s", error->message);
        strings_add(&fleet->report.unreadable, file);
        return;
    }
    Drive origin = {.file = (char *)file, .host = keep_text(fleet, export.host)};
    /* A user's own figures are no ground for calling a drive slow. */
    FOR_EACH(result, export.results)
        if (!workload_runs_in_client(&result->result.workload))
            add_result(fleet, origin, result);
    FOR_EACH(check, export.checks)
        add_check(fleet, origin, check);
}

static int compare_groups(const Drive *a, const Drive *b) {
    return strcmp(a->group, b->group) ?: strcmp(a->job.digest, b->job.digest);
}

static int compare_by_group(const void *left, const void *right) {
    const Drive *a = left, *b = right;
    return compare_groups(a, b) ?: strcmp(a->host, b->host) ?: strcmp(a->mount, b->mount);
}

static int compare_by_host_newest_first(const void *left, const void *right) {
    const Drive *a = left, *b = right;
    return strcmp(a->host, b->host) ?: COMPARE(b->measured_at, a->measured_at);
}

/* A mount's device gets a new id whenever its array is made again, and a device may be renamed. */
static bool measure_the_same(const Drive *a, const Drive *b) {
    return streq(a->workload, b->workload) && streq(a->job.digest, b->job.digest) &&
           (streq(a->mount, b->mount) || streq(a->device.id, b->device.id));
}

/* Of several measurements of one drive, the newest counts. */
static void keep_newest(Drives *peers) {
    qsort(peers->items, peers->n, sizeof(Drive), compare_by_host_newest_first);
    size_t kept = 0;
    FOR_EACH(peer, *peers) {
        bool replaced = false;
        for (size_t i = kept; i > 0 && streq(peers->items[i - 1].host, peer->host); i--)
            replaced |= measure_the_same(&peers->items[i - 1], peer);
        if (!replaced)
            peers->items[kept++] = *peer;
    }
    peers->n = kept;
}

static void judge_direction(const Drive *peers, size_t n, Direction d, PeerGroup *group) {
    AUTO_FREE double *values = must(calloc(n, sizeof *values));
    for (size_t i = 0; i < n; i++)
        values[i] = (double)RATE_OF(&peers[i], d).bytes_per_second;
    double middle = median(values, n);
    for (size_t i = 0; i < n; i++)
        values[i] = fabs(values[i] - middle);
    double shortfall =
        clamp(DEVIATIONS * median(values, n) / middle, LEAST_SHORTFALL, MOST_SHORTFALL);

    for (const Drive *peer = peers; peer < peers + n; peer++) {
        if ((double)RATE_OF(peer, d).high >= middle * (1 - shortfall))
            continue;
        SlowDrive borrowed = {.host = peer->host,
                              .file = peer->file,
                              .mount = peer->mount,
                              .direction = d,
                              .rate = RATE_OF(peer, d),
                              .median_bytes_per_second = (uint64_t)middle};
        must_succeed(schema_copy(&SlowDrive_schema, &borrowed, LIST_ADD(group->slow)));
    }
}

static void judge_group(const Drive *peers, size_t n, PeerGroup *group) {
    group->kind = must(strdup(peers->group));
    group->drives = (uint32_t)n;
    group->judged = n >= LEAST_PEERS;
    for (size_t i = 0; !group->judged && i < n; i++)
        strings_add(&group->hosts, peers[i].host);
    FOR_EACH_DIRECTION(d)
        if (group->judged && RATE_OF(peers, d).bytes_per_second)
            judge_direction(peers, n, d, group);
}

static void judge_speeds(Drives *peers, FleetReport *report) {
    if (peers->n == 0)
        return;
    keep_newest(peers);
    qsort(peers->items, peers->n, sizeof(Drive), compare_by_group);
    for (size_t first = 0, end = 0; first < peers->n; first = end) {
        while (end < peers->n && compare_groups(&peers->items[end], &peers->items[first]) == 0)
            end++;
        judge_group(&peers->items[first], end - first, LIST_ADD(report->groups));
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
    note(degraded ? &report->degraded : &report->odd, own,
         PATH("%s: it is (%s), and %zu others are (%s)", difference, KIND_TEXT(has), usual->n_alike,
              KIND_TEXT(others_have)));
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

static void judge_hardware(Drives *drives, FleetReport *report) {
    AUTO_FREE bool *host_has = must(calloc(drives->n + 1, sizeof *host_has));
    sort_into_kinds(drives);
    FOR_EACH(drive, *drives) {
        if (drive->failure)
            note(&report->failing, drive, drive->failure);
        const Drive *usual = find_usual(drives, drive, host_has);
        if (usual)
            note_odd(drive, usual, report);
    }
}

static void describe_group(Document *doc, const PeerGroup *group) {
    char verdict[PATH_MAX] = "";
    if (group->judged)
        TEXT_SET(verdict, group->slow.n ? "of which these are slow" : "none slow");
    FOR_EACH(host, group->hosts)
        TEXT_APPEND(verdict, "%s%s", verdict[0] ? " and " : "too few to compare: ", *host);
    doc_heading(doc, "%s: %u drive%s, %s", group->kind, group->drives, PLURAL(group->drives),
                verdict);
    if (group->slow.n == 0)
        return;
    Table table = table_start("HOST\tMOUNT\tDIRECTION\tRATE\tOF THE MEDIAN\tFILE");
    FOR_EACH(drive, group->slow) {
        double rate = (double)drive->rate.bytes_per_second;
        double usual = (double)drive->median_bytes_per_second;
        TABLE_ADD(&table, drive->host, drive->mount, direction_names[drive->direction],
                  RATE_TEXT(rate), PATH("%.0f%% of %s", 100 * rate / usual, RATE_TEXT(usual)),
                  drive->file);
    }
    doc_table(doc, &table);
}

static void describe_report(Document *doc, const FleetReport *report) {
    FOR_EACH(group, report->groups)
        describe_group(doc, group);
    FOR_EACH(drive, report->failing)
        doc_fact(doc, "Failing", "%s on %s: %s", drive->mount, drive->host, drive->message);
    FOR_EACH(drive, report->degraded)
        doc_fact(doc, "Degraded", "%s on %s %s", drive->mount, drive->host, drive->message);
    FOR_EACH(drive, report->odd)
        doc_fact(doc, "Odd", "%s on %s %s", drive->mount, drive->host, drive->message);
    FOR_EACH(busy, report->busy)
        doc_fact(doc, "Left out",
                 "%s on %s, which was busy with other programs' I/O; measure it again", busy->mount,
                 busy->host);
    if (report->imported)
        doc_fact(doc, "Left out",
                 "%u imported result%s; such a host is judged once it has run tunectl check",
                 report->imported, PLURAL(report->imported));
}

static int run(Command *command, Error *error) {
    CLEANUP(fleet_done) Fleet fleet = {0};
    FleetReport *report = &fleet.report;
    FOR_EACH(file, command->arguments.operands)
        add_file(&fleet, *file, error);
    judge_speeds(&fleet.peers, report);
    judge_hardware(&fleet.latest, report);

    print_json(command, &FleetReport_schema, report);
    command->doc.compact = true;
    describe_report(&command->doc, report);
    FOR_EACH(group, report->groups)
        if (group->slow.n > 0)
            return EXIT_PROBLEM;
    if (report->failing.n + report->degraded.n > 0)
        return EXIT_PROBLEM;
    return report->unreadable.n ? EXIT_FAILED : EXIT_DONE;
}

const Verb fleet_verb = {
    .name = "fleet",
    .operands = "FILE...",
    .summary = "Name the slow and the odd hosts, from their exports",
    .details = "Peers have the same model, capacity, layout and workload. Each host's latest sweep "
               "or check counts. It needs no daemon. It exits 5 if a drive is slow or failing or "
               "an array lacks a member, and otherwise 1 if a file could not be read.",
    .example = "tunectl fleet exports/*.json",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .run = run,
};
