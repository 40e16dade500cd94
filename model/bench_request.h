/* What a benchmark or a comparison is asked to do. */
#pragma once

#include "model/benches.h"
#include "model/workload.h"

enum { KIND_SIZE = 24 };

#define KIND_SWEEP "sweep"
#define KIND_IMPORT "import" /* For listing: the sweeps that were measured elsewhere. */
#define KIND_CHECK "check"
#define KIND_COMPARE "compare"
#define KIND_LIMITS "limits"

/* One of the two things that a comparison runs. */
typedef struct Side {
    Engine engine;
    Aio aio;
} Side;

typedef LIST(Side) SideList;

typedef struct BenchRequest {
    StringList paths;
    char kind[KIND_SIZE];
    BenchOptionList options;
    SideList sides;
    WorkloadOptions workload;
    uint64_t time_usec, max_write_bytes;
    bool dry_run;
    char label[LABEL_SIZE];
} BenchRequest;

DECLARE_SCHEMA(BenchOption)
DECLARE_SCHEMA(Side)
DECLARE_SCHEMA(BenchRequest)

/* -EINVAL for an unknown kind, an option that is not its own, or a bad value. */
int bench_request_check(const BenchRequest *request, Error *error);
