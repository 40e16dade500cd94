/* What tunectl fleet finds, as it prints it with --json. */
#pragma once

#include "model/export.h"

enum { LEAST_PEERS = 3 };

typedef struct SlowDrive {
    char *host, *file, *mount;
    Direction direction;
    Rate rate;
    uint64_t median_bytes_per_second;
} SlowDrive;

typedef struct PeerGroup {
    char *kind;
    uint32_t drives;
    bool judged;
    LIST(SlowDrive) slow;
    StringList hosts; /* Of a group that is too small to judge. */
} PeerGroup;

typedef struct NotedDrive {
    char *host, *file, *mount;
    char *message;
} NotedDrive;

typedef LIST(NotedDrive) NotedDrives;

typedef struct FleetReport {
    LIST(PeerGroup) groups;
    uint32_t imported;
    StringList unreadable;
    NotedDrives busy;     /* Measured beside other programs' I/O. */
    NotedDrives failing;  /* Its latest check could not measure it. */
    NotedDrives degraded; /* The usual drives, but fewer of them. */
    NotedDrives odd;      /* Other hardware than the usual. */
} FleetReport;

DECLARE_SCHEMA(SlowDrive)
DECLARE_SCHEMA(FleetReport)

/* `message` may be NULL. */
int report_note(NotedDrives *list, const char *host, const char *file, const char *mount,
                const char *message);
