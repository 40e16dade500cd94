/* What the daemon and a worker say to each other, framed as Varlink is, on the worker's stdin:
 * one WorkerRequest, then any number of Reports. */
#pragma once

#include "device/location.h"
#include "model/job_spec.h"
#include "model/mount.h"

typedef enum Task {
    TASK_LOOK_UP = 1, /* Find what any path lies on. */
    TASK_INSPECT,     /* The same, for a directory that is to be measured. */
    TASK_RUN_JOB,
    TASK_DIAGNOSE, /* Look for faults in what the kernel has in memory. */
    TASK_PROBE,    /* The same, and with a little I/O. */
    TASK_PLAN,     /* Plan the job, which can take seconds for a large model. */
} Task;

typedef struct WorkerRequest {
    Task task;
    /* Tasks that neither run nor plan it use only its caller, its path, and what tells which
     * PostgreSQL it needs. */
    JobSpec job;
    bool tidy; /* First remove what an interrupted job left in the directory. */

    /* The rest is set afresh each time that a job starts. */
    Setting standing; /* The present recommendation. */
    Result known;     /* Of a device like this one: check that, in place of a search. */
    uint32_t reserve_percent;
    uint64_t write_cap_bytes, idle_bytes_per_second;
} WorkerRequest;

typedef enum Failure {
    FAILURE_NO_PATH = 1,
    FAILURE_UNSUITABLE,
    FAILURE_INVALID,  /* The job's options contradict each other. */
    FAILURE_GAVE_WAY, /* To someone else's I/O. */
    FAILURE_UNLIKE,   /* The known result does not hold on this device. */
    FAILURE_DRIVE,    /* The drive or its filesystem is at fault. */
} Failure;

/* A report with a location, runs or a failure is the last. */
typedef struct Report {
    Progress progress;
    TrialList trials;
    Location location;
    Plan plan; /* It comes with the first directory's location. */
    RunList runs;
    Failure failure;
    char *message;
} Report;

DECLARE_SCHEMA(WorkerRequest)
DECLARE_SCHEMA(Report)

static inline bool report_is_last(const Report *report) {
    return report->location.path || report->runs.n > 0 || report->failure;
}
