/* What a job other than a sweep is asked to do. */
#pragma once

#include "proto/workload.h"

enum { KIND_SIZE = 24, MAX_OPTION_VALUES = 16 };

#define KIND_SWEEP "sweep"
#define KIND_CHECK "check"
#define KIND_COMPARE "compare"

typedef struct BenchOption {
    char name[32], value[128];
} BenchOption;

/* One of the two things that a comparison runs. */
typedef struct Side {
    Engine engine;
    Aio aio;
} Side;

typedef LIST(BenchOption) BenchOptionList;
typedef LIST(Side) SideList;

typedef struct StudyRequest {
    char kind[KIND_SIZE];
    BenchOptionList options;
    SideList sides;
    Workload checked; /* A check's workload, and whether its result is to be the new normal. */
    bool accept;
} StudyRequest;

typedef struct BenchRequest {
    StringList paths;
    char kind[KIND_SIZE];
    BenchOptionList options;
    SideList sides;
    WorkloadOptions workload;
    uint64_t time_usec, max_write_bytes;
    bool dry_run;
} BenchRequest;

DECLARE_SCHEMA(BenchOption)
DECLARE_SCHEMA(Side)
DECLARE_SCHEMA(StudyRequest)
DECLARE_SCHEMA(BenchRequest)

/* -EINVAL for an unknown kind, an option that is not its own, or a bad value. */
int bench_request_check(const BenchRequest *request, Error *error);

/* An option of a request that has passed the check, or its default. Choices count from 1. */
typedef struct OptionValues {
    uint64_t items[MAX_OPTION_VALUES];
    size_t n;
} OptionValues;
OptionValues study_option(const StudyRequest *request, const char *name);

static inline uint64_t study_number(const StudyRequest *request, const char *name) {
    return study_option(request, name).items[0];
}

/* "queue_depth=32,threads=2,io_uring", on top of what `side` holds. */
int side_parse(const char *text, Side *side, Error *error);
