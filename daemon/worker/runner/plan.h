/* Fits a request to the space, memory, cores and aio events that there are. It does no I/O. */
#pragma once

#include "daemon/device/location.h"
#include "daemon/worker/strategies/sweep.h"

/* What a default sweep may write for each rank, on all but the fastest devices. */
#define DEFAULT_WRITE_BYTES (4 * GIB)

typedef struct PlanLimits {
    uint32_t reserve_percent; /* Of a filesystem, never to be used. */
    uint64_t write_cap_bytes; /* Whatever the request says. 0: none. */
} PlanLimits;

typedef struct Blueprint {
    Plan plan;
    SweepSpec spec;
    uint32_t depths[MAX_THREADS]; /* As in PoolSpec. */
} Blueprint;

void blueprint_clear(Blueprint *blueprint);

/* There is a location for each of the request's paths. The error says what is short, and what to
 * try.
 */
int plan_sweep(const SweepRequest *request, const Location *locations, const Host *host,
               PlanLimits limits, Blueprint *ret, Error *error);

/* Refuses a block size that the device cannot do. */
int plan_check_alignment(const Space *space, uint32_t alignment, Error *error);

/* What a job other than a sweep needs, and its default budgets. */
typedef struct Needs {
    uint64_t file_bytes;
    uint32_t files;
    bool in_memory; /* Each file has a buffer as large. */
    bool read_only; /* It writes nothing but the fill. */
    uint64_t other_memory_bytes, aio_events;
    uint64_t time_usec, write_bytes;
} Needs;

int plan_study(const SweepRequest *request, Needs needs, const Location *locations,
               const Host *host, PlanLimits limits, Plan *ret, Error *error);
