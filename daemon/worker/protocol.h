/* What the daemon and a worker say to each other, framed as Varlink is, on the worker's stdin:
 * one Order, then any number of Reports. */
#pragma once

#include "daemon/device/location.h"
#include "proto/messages.h"

typedef struct Credentials {
    uint32_t uid, gid;
    NumberList groups;
} Credentials;

typedef enum Task {
    TASK_LOOK_UP = 1, /* Any path. */
    TASK_INSPECT,     /* A directory that is to be swept. */
    TASK_SWEEP,
    TASK_DIAGNOSE, /* From what the kernel has in memory. */
    TASK_PROBE,    /* The same, and with a little I/O. */
} Task;

typedef struct Order {
    Task task;
    Credentials caller;
    SweepRequest request;  /* For a look-up, just the path. */
    StringList device_ids; /* What each path was on when the job was queued. */
    StudyRequest study;    /* Empty for a sweep. */
    bool unattended;

    /* The rest is set afresh for each attempt. */
    Aio standing;
    Recommendation known; /* Of a device like this one: check that, in place of a search. */
    uint32_t reserve_percent;
    uint64_t write_cap_bytes, idle_bytes_per_second;
} Order;

typedef enum Failure {
    FAILURE_NO_PATH = 1,
    FAILURE_UNSUITABLE,
    FAILURE_GAVE_WAY, /* To someone else's I/O. */
    FAILURE_UNLIKE,   /* The known result does not hold on this device. */
} Failure;

/* A report with a location, runs or a failure is the last. */
typedef struct Report {
    Progress progress;
    TrialList trials;
    Location location;
    RunList runs;
    Failure failure;
    char *message;
} Report;

DECLARE_SCHEMA(Credentials)
DECLARE_SCHEMA(Order)
DECLARE_SCHEMA(Report)

static inline bool order_is_check(const Order *order) {
    return streq(order->study.kind, KIND_CHECK);
}

/* A check is measured as a sweep is, and only its verdict is a study. */
static inline bool order_is_for_lab(const Order *order) {
    return order->study.kind[0] && !order_is_check(order);
}

static inline bool report_is_last(const Report *report) {
    return report->location.path || report->runs.n > 0 || report->failure;
}
