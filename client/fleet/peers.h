/* Holds drives against others of their kind. */
#pragma once

#include "client/fleet/report.h"

/* One drive's own measurement of one workload: a sweep, or a check. */
typedef struct Peer {
    char *kind;      /* The drive and the workload: peers share it. */
    WorkloadJob job; /* They share this too: two jobs may have one label. */
    char *workload;  /* With the job, host and mount, what a later measurement replaces. */
    char *file, *host, *mount, *device_id;
    uint64_t measured_at;
    Rate rates[DIRECTION_END];
} Peer;

typedef LIST(Peer) Peers;

void peers_done(Peers *peers);

/* Imported and busy results are no evidence about a drive, and are only noted in the report. */
void peers_add(Peers *peers, const Export *export, const char *file, FleetReport *report);

void peers_judge(Peers *peers, FleetReport *report);
