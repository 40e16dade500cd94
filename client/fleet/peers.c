#include "client/fleet/peers.h"

#include "base/files.h"
#include "base/numbers.h"
#include "model/names.h"

/* Slow means that the whole interval lies this far below the median, or further where peers
 * scatter. */
#define LEAST_SHORTFALL 0.1
#define MOST_SHORTFALL 0.4
#define DEVIATIONS (3 * 1.4826) /* Three standard deviations, in median absolute ones. */

static void peer_done(Peer *peer) {
    free(peer->kind);
    free(peer->workload);
    free(peer->file);
    free(peer->host);
    free(peer->mount);
    free(peer->device_id);
}

void peers_done(Peers *peers) {
    FOR_EACH(peer, *peers)
        peer_done(peer);
    free(peers->items);
}

/* What a sweep and a check have in common. */
typedef struct Measurement {
    const char *mount;
    const Device *device;
    const Workload *workload;
    const char *variant; /* What else sets its rates apart from others of that workload. */
    uint64_t measured_at;
    Rate read, write;
} Measurement;

static void add_peer(Peers *peers, const Export *export, const char *file,
                     const Measurement *measured) {
    Peer *peer = LIST_ADD(*peers);
    const char *workload = PATH("%s%s", WORKLOAD_TEXT(measured->workload), measured->variant);
    *peer = (Peer){
        .kind = must(strdup(PATH("%s; %s", KIND_TEXT(measured->device), workload))),
        .job = measured->workload->job,
        .workload = must(strdup(workload)),
        .file = must(strdup(file)),
        .host = must(strdup(export->host)),
        .mount = must(strdup(measured->mount)),
        .device_id = must(strdup(measured->device->id)),
        .measured_at = measured->measured_at,
        .rates = {[DIRECTION_READ] = measured->read, [DIRECTION_WRITE] = measured->write},
    };
}

static void add_result(Peers *peers, const Export *export, const char *file, const Exported *result,
                       FleetReport *report) {
    const Result *found = &result->result;
    if (found->source == SOURCE_IMPORTED) {
        report->imported++;
        return;
    }
    if (was_busy(&found->warnings)) {
        report_note(&report->busy, export->host, file, result->mount, NULL);
        return;
    }
    uint32_t major = result_program(found)->major;
    Measurement measured = {.mount = result->mount,
                            .device = &found->device,
                            .workload = &found->workload,
                            .variant = major ? PATH(", version %u", major) : "",
                            .measured_at = found->measured_at,
                            .read = found->read,
                            .write = found->write};
    add_peer(peers, export, file, &measured);
}

static void add_check(Peers *peers, const Export *export, const char *file,
                      const ExportedCheck *exported, FleetReport *report) {
    const Check *check = &exported->check;
    if (check->failure[0])
        return;
    if (exported->busy) {
        report_note(&report->busy, export->host, file, exported->mount, NULL);
        return;
    }
    Measurement measured = {.mount = exported->mount,
                            .device = &exported->device,
                            .workload = &check->workload,
                            .variant = exported->burst ? ", before the cliff" : "",
                            .measured_at = check->measured_at,
                            .read = check->read,
                            .write = check->write};
    add_peer(peers, export, file, &measured);
}

void peers_add(Peers *peers, const Export *export, const char *file, FleetReport *report) {
    FOR_EACH(result, export->results)
        add_result(peers, export, file, result, report);
    FOR_EACH(check, export->checks)
        add_check(peers, export, file, check, report);
}

static int compare_kinds(const Peer *a, const Peer *b) {
    return strcmp(a->kind, b->kind) ?: strcmp(a->job.digest, b->job.digest);
}

static int compare_by_kind(const void *left, const void *right) {
    const Peer *a = left, *b = right;
    return compare_kinds(a, b) ?: strcmp(a->host, b->host) ?: strcmp(a->mount, b->mount);
}

static int compare_by_host_newest_first(const void *left, const void *right) {
    const Peer *a = left, *b = right;
    return strcmp(a->host, b->host)
               ?: (a->measured_at < b->measured_at) - (a->measured_at > b->measured_at);
}

/* A mount's device gets a new id whenever its array is made again, and a device may be renamed. */
static bool measure_the_same(const Peer *a, const Peer *b) {
    return streq(a->workload, b->workload) && streq(a->job.digest, b->job.digest) &&
           (streq(a->mount, b->mount) || streq(a->device_id, b->device_id));
}

/* Of several measurements of one drive, the newest counts. */
static void keep_newest(Peers *peers) {
    qsort(peers->items, peers->n, sizeof(Peer), compare_by_host_newest_first);
    size_t kept = 0;
    FOR_EACH(peer, *peers) {
        bool replaced = false;
        for (size_t i = kept; i > 0 && streq(peers->items[i - 1].host, peer->host); i--)
            replaced |= measure_the_same(&peers->items[i - 1], peer);
        if (replaced)
            peer_done(peer);
        else
            peers->items[kept++] = *peer;
    }
    peers->n = kept;
}

static void judge_direction(const Peer *peers, size_t n, Direction d, PeerGroup *group) {
    AUTO_FREE double *values = must(calloc(n, sizeof *values));
    for (size_t i = 0; i < n; i++)
        values[i] = (double)peers[i].rates[d].bytes_per_second;
    double middle = median(values, n);
    for (size_t i = 0; i < n; i++)
        values[i] = fabs(values[i] - middle);
    double shortfall =
        clamp(DEVIATIONS * median(values, n) / middle, LEAST_SHORTFALL, MOST_SHORTFALL);

    for (const Peer *peer = peers; peer < peers + n; peer++) {
        if ((double)peer->rates[d].high >= middle * (1 - shortfall))
            continue;
        SlowDrive borrowed = {.host = peer->host,
                              .file = peer->file,
                              .mount = peer->mount,
                              .direction = d,
                              .rate = peer->rates[d],
                              .median_bytes_per_second = (uint64_t)middle};
        must_succeed(schema_copy(&SlowDrive_schema, &borrowed, LIST_ADD(group->slow)));
    }
}

static void judge_group(const Peer *peers, size_t n, PeerGroup *group) {
    group->kind = must(strdup(peers->kind));
    group->drives = (uint32_t)n;
    group->judged = n >= LEAST_PEERS;
    for (size_t i = 0; !group->judged && i < n; i++)
        strings_add(&group->hosts, peers[i].host);
    FOR_EACH_DIRECTION(d)
        if (group->judged && peers->rates[d].bytes_per_second)
            judge_direction(peers, n, d, group);
}

void peers_judge(Peers *peers, FleetReport *report) {
    if (peers->n == 0)
        return;
    keep_newest(peers);
    qsort(peers->items, peers->n, sizeof(Peer), compare_by_kind);
    for (size_t first = 0, end = 0; first < peers->n; first = end) {
        while (end < peers->n && compare_kinds(&peers->items[end], &peers->items[first]) == 0)
            end++;
        judge_group(&peers->items[first], end - first, LIST_ADD(report->groups));
    }
}
