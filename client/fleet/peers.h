/* Holds drives against others of their kind. */
#pragma once

#include "proto/export.h"

/* One drive's own measurement of one workload. */
typedef struct Peer {
    char *kind;      /* The drive and the workload: peers share it. */
    WorkloadJob job; /* They share this too: two jobs may have one label. */
    char *file, *host, *mount, *device_id;
    uint64_t measured_at;
    Rate rates[DIRECTION_END];
} Peer;

typedef LIST(Peer) Peers;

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
} PeerGroup;

/* A result that was measured beside other programs' I/O. */
typedef struct BusyResult {
    char *host, *file, *mount;
} BusyResult;

typedef struct FleetReport {
    LIST(PeerGroup) groups;
    uint32_t imported;
    StringList unreadable;
    LIST(BusyResult) busy;
} FleetReport;

DECLARE_SCHEMA(FleetReport)

enum { LEAST_PEERS = 3 };

void peers_done(Peers *peers);

/* Imported and busy results are no evidence about a drive, and are only noted in the report. */
int peers_add(Peers *peers, const Export *export, const char *file, FleetReport *report);

int peers_judge(Peers *peers, FleetReport *report);
