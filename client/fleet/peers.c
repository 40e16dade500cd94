#include "client/fleet/peers.h"

#include "base/files.h"
#include "base/numbers.h"
#include "render/names.h"

/* Slow means that the whole interval lies this far below the median, or further where peers
 * scatter. */
#define LEAST_SHORTFALL 0.1
#define MOST_SHORTFALL 0.4
#define DEVIATIONS (3 * 1.4826) /* Three standard deviations, in median absolute ones. */

/* clang-format off */
static DEFINE_SCHEMA(SlowDrive,
    FIELD(SlowDrive, host, AS_STRING),
    FIELD(SlowDrive, file, AS_STRING),
    FIELD(SlowDrive, mount, AS_STRING),
    FIELD(SlowDrive, direction, AS_ENUM, .names = direction_names),
    FIELD(SlowDrive, rate, OF(Rate)),
    FIELD(SlowDrive, median_bytes_per_second, AS_INT));

static DEFINE_SCHEMA(PeerGroup,
    FIELD(PeerGroup, kind, AS_STRING),
    FIELD(PeerGroup, drives, AS_INT),
    FIELD(PeerGroup, judged, AS_BOOL),
    LIST_FIELD(PeerGroup, slow, SIZE_MAX, OF(SlowDrive)));

static DEFINE_SCHEMA(BusyResult,
    FIELD(BusyResult, host, AS_STRING),
    FIELD(BusyResult, file, AS_STRING),
    FIELD(BusyResult, mount, AS_STRING));

DEFINE_SCHEMA(FleetReport,
    LIST_FIELD(FleetReport, groups, SIZE_MAX, OF(PeerGroup)),
    FIELD(FleetReport, imported, AS_INT),
    LIST_FIELD(FleetReport, unreadable, SIZE_MAX, AS_STRING),
    LIST_FIELD(FleetReport, busy, SIZE_MAX, OF(BusyResult)));
/* clang-format on */

static void peer_done(Peer *peer) {
    free(peer->kind);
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

static int add_peer(Peers *peers, const Export *export, const Exported *result, const char *file) {
    const Recommendation *found = &result->recommendation;
    Peer *peer = LIST_APPEND(*peers);
    if (!peer)
        return -ENOMEM;
    *peer = (Peer){
        .kind = strdup(PATH("%s; %s", KIND_TEXT(&found->device), WORKLOAD_TEXT(&found->workload))),
        .job = found->workload.job,
        .file = strdup(file),
        .host = strdup(export->host),
        .mount = strdup(result->mount),
        .device_id = strdup(found->device.id),
        .measured_at = found->measured_at,
        .rates = {[DIRECTION_READ] = found->read, [DIRECTION_WRITE] = found->write},
    };
    return peer->kind && peer->file && peer->host && peer->mount && peer->device_id ? 0 : -ENOMEM;
}

static int add_busy(FleetReport *report, const Export *export, const Exported *result,
                    const char *file) {
    BusyResult borrowed = {
        .host = (char *)export->host, .file = (char *)file, .mount = (char *)result->mount};
    BusyResult *busy = LIST_APPEND(report->busy);
    return busy ? schema_copy(&BusyResult_schema, &borrowed, busy) : -ENOMEM;
}

int peers_add(Peers *peers, const Export *export, const char *file, FleetReport *report) {
    FOR_EACH(result, export->results) {
        int r = 0;
        if (result->recommendation.source == SOURCE_IMPORTED)
            report->imported++;
        else if (was_busy(&result->recommendation.warnings))
            r = add_busy(report, export, result, file);
        else
            r = add_peer(peers, export, result, file);
        if (r < 0)
            return r;
    }
    return 0;
}

static int compare_kinds(const Peer *a, const Peer *b) {
    return strcmp(a->kind, b->kind) ?: strcmp(a->job.digest, b->job.digest);
}

static int compare_drives(const Peer *a, const Peer *b) {
    return compare_kinds(a, b) ?: strcmp(a->host, b->host) ?: strcmp(a->device_id, b->device_id);
}

static int compare_newest_first(const void *left, const void *right) {
    const Peer *a = left, *b = right;
    return compare_drives(a, b)
               ?: (a->measured_at < b->measured_at) - (a->measured_at > b->measured_at);
}

static int judge_direction(const Peer *peers, size_t n, Direction d, PeerGroup *group) {
    AUTO_FREE double *values = calloc(n, sizeof *values);
    if (!values)
        return -ENOMEM;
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
        SlowDrive *drive = LIST_APPEND(group->slow);
        if (!drive || schema_copy(&SlowDrive_schema, &borrowed, drive) < 0)
            return -ENOMEM;
    }
    return 0;
}

int peers_judge(Peers *peers, FleetReport *report) {
    if (peers->n == 0)
        return 0;
    /* Of several exports of one drive, the newest counts. */
    qsort(peers->items, peers->n, sizeof(Peer), compare_newest_first);
    size_t kept = 0;
    FOR_EACH(peer, *peers) {
        if (kept > 0 && compare_drives(peer, &peers->items[kept - 1]) == 0)
            peer_done(peer);
        else
            peers->items[kept++] = *peer;
    }
    peers->n = kept;

    for (const Peer *first = peers->items, *end = first; first < peers->items + kept; first = end) {
        while (end < peers->items + kept && compare_kinds(end, first) == 0)
            end++;
        PeerGroup *group = LIST_APPEND(report->groups);
        if (!group)
            return -ENOMEM;
        group->kind = strdup(first->kind);
        if (!group->kind)
            return -ENOMEM;
        group->drives = (uint32_t)(end - first);
        group->judged = group->drives >= LEAST_PEERS;
        FOR_EACH_DIRECTION(d)
            if (group->judged && first->rates[d].bytes_per_second &&
                judge_direction(first, group->drives, d, group) < 0)
                return -ENOMEM;
    }
    return 0;
}
