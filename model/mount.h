/* The parameters and replies of the methods. org.aiotune.tuner.varlink documents each field. */
#pragma once

#include "model/run.h"

enum { NAME_SIZE = 128, MAX_PAGE = 1000 };
#define MAX_HOLD_USEC (365 * DAY)

typedef enum JobState { JOB_QUEUED = 1, JOB_RUNNING, JOB_DONE, JOB_FAILED, JOB_CANCELLED } JobState;
typedef enum MountState {
    MOUNT_TUNED = 1,
    MOUNT_MISMATCH,
    MOUNT_STALE,
    MOUNT_UNTUNED,
    MOUNT_FAILING,
    MOUNT_MISSING
} MountState;
extern const char *const job_state_names[], *const mount_state_names[];

static inline bool job_has_ended(JobState state) {
    return state >= JOB_DONE;
}

typedef struct Progress {
    Phase phase;
    uint64_t elapsed_usec;
    uint64_t remaining_usec;          /* An upper bound. */
    uint64_t expected_remaining_usec; /* An estimate. */
    uint32_t trials;
    Setting best;
    uint64_t best_bytes_per_second;
} Progress;

typedef struct Job {
    uint64_t id;
    char kind[KIND_SIZE];
    JobState state;
    uint32_t uid;
    bool unattended;
    StringList paths;
    Workload workload;
    uint32_t attempts;
    uint64_t created_at, ended_at;
    char *message;
    Progress progress;
    LIST(uint64_t) runs;
    bool not_now; /* It was cancelled because it could not run now, and was not to wait. */
} Job;

typedef struct Mount {
    char name[NAME_SIZE];
    char *path;
    bool configured;
    MountState state;
    char *message;
    Device device;
    Result result;
    Check check;
    uint64_t job;
    ResultList answers; /* Of the consumers with other knobs. */
    char *fault;        /* Why the drive counts as failing. */
    Engine engine;      /* As its section configures it. */
    StringList job_options;
    JobState job_state;
    char *job_message;

    /* As its section configures them. */
    WorkloadOptions workload;
    uint64_t time_usec, max_write_bytes;
    char *pg_bindir, *seed;

    bool other_workload; /* Its answer is not for the workload that its section names. */
} Mount;

/* The answer that the mount's state is about: that of its section's consumer. NULL if that has
 * other knobs than aio, and no result yet. */
Result *mount_own_answer(Mount *mount);

/* What a [mount] section asks for. All zeros stands for no section. */
typedef struct Section {
    char name[NAME_SIZE];
    WorkloadOptions workload;
    char pg_bindir[POSTGRES_BINDIR_SIZE];
} Section;

typedef struct Plan {
    Workload workload;
    uint64_t time_usec, max_write_bytes, write_usec;
    uint64_t transfer_bytes, space_bytes, memory_bytes;
    uint32_t candidates;
    WarningList warnings;
} Plan;

typedef struct Hold {
    char name[NAME_SIZE];
    uint64_t since_at;
    uint64_t age_usec;
    uint64_t remaining_usec; /* 0 if it lasts until it is released. */
} Hold;

typedef LIST(Hold) HoldList;

typedef struct Status {
    char version[32];
    uint32_t pid;
    uint64_t uptime_usec;
    char *state_directory;
    uint32_t schema_version;
    uint32_t mounts, queued_jobs, connections;
    uint64_t running_job;
    StringList holds;
    char *group;
    HoldList hold_times;
} Status;

/* Which training jobs' results may answer. */
typedef enum JobScope {
    JOB_SCOPE_CONFIGURED =
        1,           /* The job that the query or the mount's section names. The default. */
    JOB_SCOPE_ASKED, /* The job that the query names. */
    JOB_SCOPE_ANY,   /* For a check or an explanation, which is no advice. */
} JobScope;

typedef struct Query {
    char *path;
    uint64_t device_number;
    WorkloadOptions workload;
    JobScope job_scope;
    char pg_bindir[POSTGRES_BINDIR_SIZE];
} Query;

typedef struct HistoryQuery {
    char *path;
    uint64_t device_number, before;
    uint32_t limit;
    bool answers;
    char kind[KIND_SIZE];
} HistoryQuery;

typedef struct DeviceQuery {
    char *path;
    uint64_t device_number;
    bool jobs;
    uint64_t after;
    uint32_t limit;
} DeviceQuery;

typedef struct Page {
    uint64_t before;
    uint32_t limit;
} Page;

typedef struct PathParameter {
    char *path;
} PathParameter;

typedef struct JobParameter {
    uint64_t job;
} JobParameter;

typedef struct RunParameter {
    uint64_t run;
} RunParameter;

typedef struct UnpinRequest {
    char *path;
    uint64_t device_number;
} UnpinRequest;

typedef struct UnpinReply {
    LIST(uint64_t) runs;
} UnpinReply;

typedef struct RunParameters {
    uint64_t run;
    bool trials;
} RunParameters;

typedef struct HoldRequest {
    char name[NAME_SIZE];
    uint64_t duration_usec;
} HoldRequest;

typedef struct ReleaseRequest {
    char name[NAME_SIZE];
    bool all;
} ReleaseRequest;

typedef struct ResultReply {
    Result result;
} ResultReply;

typedef struct SweepReply {
    Job job;
    bool joined;
    StringList notes;
} SweepReply;

typedef struct BenchReply {
    Plan plan;
    Job job;
    bool joined;
} BenchReply;

typedef struct CheckReply {
    LIST(Job) jobs;
    uint64_t next; /* Always 0. The first release sent it. */
    bool joined;
} CheckReply;

typedef struct StudyQuery {
    char *path;
    uint64_t device_number;
    char kind[KIND_SIZE];
} StudyQuery;

typedef struct StudyReply {
    Study study;
} StudyReply;

typedef struct PlanReply {
    Plan plan;
} PlanReply;

typedef struct JobReply {
    Job job;
} JobReply;

typedef struct JobsReply {
    LIST(Job) jobs;
    uint64_t next;
} JobsReply;

typedef struct MountReply {
    Mount mount;
} MountReply;

typedef struct MountsReply {
    LIST(Mount) mounts;
} MountsReply;

typedef struct MountList {
    LIST(Mount) mounts;
    uint64_t generation;
} MountList;

typedef struct RunReply {
    Run run;
    TrialList trials;
} RunReply;

typedef struct RunsReply {
    RunList runs;
    uint64_t next;
} RunsReply;

typedef struct StatusReply {
    Status status;
} StatusReply;

typedef struct HoldsReply {
    StringList holds;
    HoldList hold_times;
    StringList released;
} HoldsReply;

/* The parameters of every error of our own. */
typedef struct ErrorMessage {
    char *message;
} ErrorMessage;

extern const Schema Nothing_schema;
DECLARE_SCHEMA(Progress)
DECLARE_SCHEMA(Job)
DECLARE_SCHEMA(Mount)
DECLARE_SCHEMA(Section)
DECLARE_SCHEMA(Plan)
DECLARE_SCHEMA(Status)
DECLARE_SCHEMA(Query)
DECLARE_SCHEMA(HistoryQuery)
DECLARE_SCHEMA(DeviceQuery)
DECLARE_SCHEMA(MountList)
DECLARE_SCHEMA(Page)
DECLARE_SCHEMA(PathParameter)
DECLARE_SCHEMA(JobParameter)
DECLARE_SCHEMA(RunParameters)
DECLARE_SCHEMA(HoldRequest)
DECLARE_SCHEMA(ReleaseRequest)
DECLARE_SCHEMA(ResultReply)
DECLARE_SCHEMA(SweepReply)
DECLARE_SCHEMA(BenchReply)
DECLARE_SCHEMA(RunParameter)
DECLARE_SCHEMA(UnpinRequest)
DECLARE_SCHEMA(UnpinReply)
DECLARE_SCHEMA(CheckReply)
DECLARE_SCHEMA(StudyQuery)
DECLARE_SCHEMA(StudyReply)
DECLARE_SCHEMA(PlanReply)
DECLARE_SCHEMA(JobReply)
DECLARE_SCHEMA(JobsReply)
DECLARE_SCHEMA(MountReply)
DECLARE_SCHEMA(MountsReply)
DECLARE_SCHEMA(RunReply)
DECLARE_SCHEMA(RunsReply)
DECLARE_SCHEMA(StatusReply)
DECLARE_SCHEMA(HoldsReply)
DECLARE_SCHEMA(ErrorMessage)
