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

DEFINE_SCHEMA(FleetReport,
    LIST_FIELD(FleetReport, groups, SIZE_MAX, OF(PeerGroup)),
    FIELD(FleetReport, imported, AS_INT),
    LIST_FIELD(FleetReport, unreadable, SIZE_MAX, AS_STRING));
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

int peers_add(Peers *peers, const Export *export, const char *file, FleetReport *report) {
    FOR_EACH(result, export->results) {
        const Recommendation *found = &result->recommendation;
        if (found->source == SOURCE_IMPORTED) {
            report->imported++;
            continue;
        }
        Peer *peer = LIST_APPEND(*peers);
        if (!peer)
            return -ENOMEM;
        *peer = (Peer){
            strdup(PATH("%s; %s", KIND_TEXT(&found->device), WORKLOAD_TEXT(&found->workload))),
            strdup(file),
            strdup(export->host),
            strdup(result->mount),
            strdup(found->device.id),
            found->measured_at,
            {[DIRECTION_READ] = found->read, [DIRECTION_WRITE] = found->write}};
        if (!peer->kind || !peer->file || !peer->host || !peer->mount || !peer->device_id)
            return -ENOMEM;
    }
    return 0;
}

static int compare_drives(const Peer *a, const Peer *b) {
    return strcmp(a->kind, b->kind) ?: strcmp(a->host, b->host) ?: strcmp(a->device_id, b->device_id);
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
        SlowDrive *drive = LIST_APPEND(group->slow);
        if (!drive || schema_copy(&SlowDrive_schema,
                                  &(SlowDrive){peer->host, peer->file, peer->mount, d,
                                               peer->rates[d], (uint64_t)middle},
                                  drive) < 0)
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
        while (end < peers->items + kept && streq(end->kind, first->kind))
            end++;
        PeerGroup *group = LIST_APPEND(report->groups);
        if (!group || !(group->kind = strdup(first->kind)))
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
