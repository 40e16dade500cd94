/* What a job is asked to do. The queue stores it, and the job's worker receives it. */
#pragma once

#include "model/run.h"

typedef struct Credentials {
    uint32_t uid, gid;
    NumberList groups;
} Credentials;

typedef enum JobType {
    JOB_TYPE_SWEEP = 1,
    JOB_TYPE_BENCH,
    JOB_TYPE_COMPARE,
    JOB_TYPE_CHECK,
    JOB_TYPE_END
} JobType;

/* What a check may add to its writes, if the drive looks slow. */
#define CONFIRM_WRITE_BYTES GIB

typedef struct JobSpec {
    JobType type;
    bool unattended;  /* Nobody asked just now, so it waits for an idle drive and gives way. */
    bool unless_held; /* A hold cancels it. */
    char label[LABEL_SIZE];
    Credentials caller;
    StringList paths;
    StringList device_ids; /* What each path was on when the job was queued. */
    Workload workload;
    TrainingJob training;                /* For the workload of a training job. */
    uint64_t time_usec, max_write_bytes; /* 0 leaves the budget to the workload. */
    Reference against; /* The rates that a sweep or a check is expected to reach. */

    /* A sweep. */
    bool exhaustive;
    bool force; /* It searches even if a known result could stand in for that. */
    Grid grid;
    char *pg_bindir; /* For PostgreSQL: where its programs are. NULL: the newest installed. */
    Result known;    /* If its rates hold here, it stands in for the search. */

    /* A benchmark. */
    char bench[KIND_SIZE];
    BenchOptionList options;

    /* A comparison. */
    SideList sides;

    /* A check. */
    Setting checked;
    bool accept;     /* Its rates are to be the new normal. */
    Sustained cliff; /* A cliff to get past before it measures. */
    Reference level; /* The drive's own accepted rates. They are looked up when the job starts. */
    uint64_t confirm_usec; /* What it may add to its time, if the drive looks slow. */
    uint64_t timeout_usec; /* It ends this long after it was queued, or sooner. 0: no limit. */
} JobSpec;

DECLARE_SCHEMA(Credentials)
DECLARE_SCHEMA(JobSpec)

/* The job's kind on the wire: "sweep", "check", "compare", or the name of a benchmark. */
const char *job_spec_kind(const JobSpec *job);
