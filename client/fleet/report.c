#include "client/fleet/report.h"

/* clang-format off */
DEFINE_SCHEMA(SlowDrive,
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
    LIST_FIELD(PeerGroup, slow, SIZE_MAX, OF(SlowDrive)),
    LIST_FIELD(PeerGroup, hosts, SIZE_MAX, AS_STRING, OPTIONAL));

static DEFINE_SCHEMA(NotedDrive,
    FIELD(NotedDrive, host, AS_STRING),
    FIELD(NotedDrive, file, AS_STRING),
    FIELD(NotedDrive, mount, AS_STRING),
    FIELD(NotedDrive, message, AS_STRING, OPTIONAL));

DEFINE_SCHEMA(FleetReport,
    LIST_FIELD(FleetReport, groups, SIZE_MAX, OF(PeerGroup)),
    FIELD(FleetReport, imported, AS_INT),
    LIST_FIELD(FleetReport, unreadable, SIZE_MAX, AS_STRING),
    LIST_FIELD(FleetReport, busy, SIZE_MAX, OF(NotedDrive)),
    LIST_FIELD(FleetReport, failing, SIZE_MAX, OF(NotedDrive)),
    LIST_FIELD(FleetReport, degraded, SIZE_MAX, OF(NotedDrive)),
    LIST_FIELD(FleetReport, odd, SIZE_MAX, OF(NotedDrive)));
/* clang-format on */

int report_note(NotedDrives *list, const char *host, const char *file, const char *mount,
                const char *message) {
    NotedDrive borrowed = {.host = (char *)host,
                           .file = (char *)file,
                           .mount = (char *)mount,
                           .message = (char *)message};
    NotedDrive *drive = LIST_APPEND(*list);
    return drive ? schema_copy(&NotedDrive_schema, &borrowed, drive) : -ENOMEM;
}
