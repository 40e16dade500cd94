#include "model/mount.h"

const char *const job_state_names[] = {"",       "queued",    "running", "done",
                                       "failed", "cancelled", NULL};
const char *const mount_state_names[] = {"",        "tuned",   "mismatch", "stale",
                                         "untuned", "failing", "missing",  NULL};
static const char *const job_scope_names[] = {"", "configured", "asked", "any", NULL};

const Schema Nothing_schema = {0, (const Field[]){{0}}};

/* clang-format off */
DEFINE_SCHEMA(Progress,
    FIELD(Progress, phase, AS_ENUM, .names = phase_names),
    FIELD(Progress, elapsed_usec, AS_INT),
    FIELD(Progress, remaining_usec, AS_INT),
    FIELD(Progress, expected_remaining_usec, AS_INT, OPTIONAL),
    FIELD(Progress, trials, AS_INT),
    SETTING_FIELDS(Progress, best, "best", "best_setting", OPTIONAL),
    FIELD(Progress, best_bytes_per_second, AS_INT, OPTIONAL));

DEFINE_SCHEMA(Job,
    FIELD(Job, id, AS_INT),
    FIELD(Job, kind, AS_TEXT),
    FIELD(Job, state, AS_ENUM, .names = job_state_names),
    FIELD(Job, uid, AS_INT),
    FIELD(Job, unattended, AS_BOOL),
    LIST_FIELD(Job, paths, MAX_PATHS, AS_STRING),
    FIELD(Job, workload, OF(Workload)),
    FIELD(Job, attempts, AS_INT),
    FIELD(Job, created_at, AS_INT),
    FIELD(Job, ended_at, AS_INT, OPTIONAL),
    FIELD(Job, message, AS_STRING, OPTIONAL),
    FIELD(Job, progress, OF(Progress), OPTIONAL),
    LIST_FIELD(Job, runs, MAX_PATHS, AS_INT),
    FIELD(Job, not_now, AS_BOOL, OPTIONAL));

DEFINE_SCHEMA(Mount,
    FIELD(Mount, name, AS_TEXT),
    FIELD(Mount, path, AS_STRING),
    FIELD(Mount, configured, AS_BOOL),
    FIELD(Mount, state, AS_ENUM, .names = mount_state_names),
    FIELD(Mount, message, AS_STRING, OPTIONAL),
    FIELD(Mount, device, OF(Device), OPTIONAL),
    NAMED_FIELD("recommendation", Mount, result, OF(Result), OPTIONAL),
    FIELD(Mount, check, OF(Check), OPTIONAL),
    FIELD(Mount, job, AS_INT, OPTIONAL),
    LIST_FIELD(Mount, answers, SIZE_MAX, OF(Result), OPTIONAL),
    FIELD(Mount, fault, AS_STRING, OPTIONAL),
    FIELD(Mount, engine, AS_ENUM, OPTIONAL, .names = engine_names),
    LIST_FIELD(Mount, job_options, 8, AS_STRING, OPTIONAL),
    FIELD(Mount, job_state, AS_ENUM, OPTIONAL, .names = job_state_names),
    FIELD(Mount, job_message, AS_STRING, OPTIONAL),
    FIELD(Mount, workload, OF(WorkloadOptions), OPTIONAL),
    FIELD(Mount, time_usec, AS_INT, OPTIONAL),
    FIELD(Mount, max_write_bytes, AS_INT, OPTIONAL),
    FIELD(Mount, pg_bindir, AS_STRING, OPTIONAL),
    FIELD(Mount, seed, AS_STRING, OPTIONAL),
    FIELD(Mount, other_workload, AS_BOOL, OPTIONAL));

DEFINE_SCHEMA(Section,
    FIELD(Section, name, AS_TEXT),
    FIELD(Section, workload, OF(WorkloadOptions), OPTIONAL),
    FIELD(Section, pg_bindir, AS_TEXT, OPTIONAL));

DEFINE_SCHEMA(Plan,
    FIELD(Plan, workload, OF(Workload)),
    FIELD(Plan, time_usec, AS_INT),
    FIELD(Plan, max_write_bytes, AS_INT),
    FIELD(Plan, write_usec, AS_INT, OPTIONAL),
    FIELD(Plan, transfer_bytes, AS_INT),
    FIELD(Plan, space_bytes, AS_INT),
    FIELD(Plan, memory_bytes, AS_INT),
    FIELD(Plan, candidates, AS_INT),
    LIST_FIELD(Plan, warnings, 32, OF(Warning)));

static DEFINE_SCHEMA(Hold,
    FIELD(Hold, name, AS_TEXT),
    FIELD(Hold, since_at, AS_INT),
    FIELD(Hold, age_usec, AS_INT),
    FIELD(Hold, remaining_usec, AS_INT, OPTIONAL));

DEFINE_SCHEMA(Status,
    FIELD(Status, version, AS_TEXT),
    FIELD(Status, pid, AS_INT),
    FIELD(Status, uptime_usec, AS_INT),
    FIELD(Status, state_directory, AS_STRING, OPTIONAL),
    FIELD(Status, schema_version, AS_INT),
    FIELD(Status, mounts, AS_INT),
    FIELD(Status, queued_jobs, AS_INT),
    FIELD(Status, connections, AS_INT),
    FIELD(Status, running_job, AS_INT, OPTIONAL),
    LIST_FIELD(Status, holds, SIZE_MAX, AS_STRING),
    FIELD(Status, group, AS_STRING, OPTIONAL),
    LIST_FIELD(Status, hold_times, SIZE_MAX, OF(Hold), OPTIONAL));

DEFINE_SCHEMA(Query,
    FIELD(Query, path, AS_STRING),
    FIELD(Query, device_number, AS_INT, OPTIONAL),
    FIELD(Query, workload, OF(WorkloadOptions), OPTIONAL),
    FIELD(Query, job_scope, AS_ENUM, OPTIONAL, .names = job_scope_names),
    FIELD(Query, pg_bindir, AS_TEXT, OPTIONAL));

DEFINE_SCHEMA(HistoryQuery,
    FIELD(HistoryQuery, path, AS_STRING, OPTIONAL),
    FIELD(HistoryQuery, device_number, AS_INT, OPTIONAL),
    FIELD(HistoryQuery, before, AS_INT, OPTIONAL, .min = 1),
    FIELD(HistoryQuery, limit, AS_INT, OPTIONAL, .min = 1, .max = MAX_PAGE),
    FIELD(HistoryQuery, answers, AS_BOOL, OPTIONAL),
    FIELD(HistoryQuery, kind, AS_TEXT, OPTIONAL));

DEFINE_SCHEMA(DeviceQuery,
    FIELD(DeviceQuery, path, AS_STRING, OPTIONAL),
    FIELD(DeviceQuery, device_number, AS_INT, OPTIONAL),
    FIELD(DeviceQuery, jobs, AS_BOOL, OPTIONAL),
    FIELD(DeviceQuery, after, AS_INT, OPTIONAL),
    FIELD(DeviceQuery, limit, AS_INT, OPTIONAL, .min = 1, .max = MAX_PAGE));

DEFINE_SCHEMA(MountList,
    LIST_FIELD(MountList, mounts, SIZE_MAX, OF(Mount)),
    FIELD(MountList, generation, AS_INT));

DEFINE_SCHEMA(Page,
    FIELD(Page, before, AS_INT, OPTIONAL, .min = 1),
    FIELD(Page, limit, AS_INT, OPTIONAL, .min = 1, .max = MAX_PAGE));

DEFINE_SCHEMA(PathParameter, FIELD(PathParameter, path, AS_STRING));
DEFINE_SCHEMA(JobParameter, FIELD(JobParameter, job, AS_INT));

DEFINE_SCHEMA(HoldRequest,
    FIELD(HoldRequest, name, AS_TEXT),
    FIELD(HoldRequest, duration_usec, AS_INT, OPTIONAL, .min = 1, .max = MAX_HOLD_USEC));

DEFINE_SCHEMA(ReleaseRequest,
    FIELD(ReleaseRequest, name, AS_TEXT, OPTIONAL),
    FIELD(ReleaseRequest, all, AS_BOOL, OPTIONAL));

DEFINE_SCHEMA(HoldsReply,
    LIST_FIELD(HoldsReply, holds, SIZE_MAX, AS_STRING),
    LIST_FIELD(HoldsReply, hold_times, SIZE_MAX, OF(Hold), OPTIONAL),
    LIST_FIELD(HoldsReply, released, SIZE_MAX, AS_STRING, OPTIONAL));

DEFINE_SCHEMA(RunParameter, FIELD(RunParameter, run, AS_INT));
DEFINE_SCHEMA(UnpinReply, LIST_FIELD(UnpinReply, runs, SIZE_MAX, AS_INT));

DEFINE_SCHEMA(UnpinRequest,
    FIELD(UnpinRequest, path, AS_STRING),
    FIELD(UnpinRequest, device_number, AS_INT, OPTIONAL));

DEFINE_SCHEMA(RunParameters,
    FIELD(RunParameters, run, AS_INT),
    FIELD(RunParameters, trials, AS_BOOL, OPTIONAL));

DEFINE_SCHEMA(ResultReply, RECOMMENDATION_FIELDS(ResultReply));
DEFINE_SCHEMA(PlanReply, FIELD(PlanReply, plan, OF(Plan)));
DEFINE_SCHEMA(JobReply, FIELD(JobReply, job, OF(Job)));
DEFINE_SCHEMA(MountReply, FIELD(MountReply, mount, OF(Mount)));
DEFINE_SCHEMA(MountsReply, LIST_FIELD(MountsReply, mounts, SIZE_MAX, OF(Mount)));
DEFINE_SCHEMA(StatusReply, FIELD(StatusReply, status, OF(Status)));
DEFINE_SCHEMA(ErrorMessage, FIELD(ErrorMessage, message, AS_STRING));

DEFINE_SCHEMA(SweepReply,
    FIELD(SweepReply, job, OF(Job)),
    FIELD(SweepReply, joined, AS_BOOL),
    LIST_FIELD(SweepReply, notes, SIZE_MAX, AS_STRING, OPTIONAL));

DEFINE_SCHEMA(BenchReply,
    FIELD(BenchReply, plan, OF(Plan)),
    FIELD(BenchReply, job, OF(Job), OPTIONAL),
    FIELD(BenchReply, joined, AS_BOOL));

DEFINE_SCHEMA(CheckReply,
    LIST_FIELD(CheckReply, jobs, MAX_PAGE, OF(Job)),
    FIELD(CheckReply, next, AS_INT, OPTIONAL),
    FIELD(CheckReply, joined, AS_BOOL, OPTIONAL));

DEFINE_SCHEMA(StudyQuery,
    FIELD(StudyQuery, path, AS_STRING),
    FIELD(StudyQuery, device_number, AS_INT, OPTIONAL),
    FIELD(StudyQuery, kind, AS_TEXT));

DEFINE_SCHEMA(StudyReply, FIELD(StudyReply, study, OF(Study)));

DEFINE_SCHEMA(JobsReply,
    LIST_FIELD(JobsReply, jobs, MAX_PAGE, OF(Job)),
    FIELD(JobsReply, next, AS_INT, OPTIONAL));

DEFINE_SCHEMA(RunReply,
    FIELD(RunReply, run, OF(Run)),
    LIST_FIELD(RunReply, trials, MAX_TRIALS, OF(Trial), OPTIONAL));

DEFINE_SCHEMA(RunsReply,
    LIST_FIELD(RunsReply, runs, MAX_PAGE, OF(Run)),
    FIELD(RunsReply, next, AS_INT, OPTIONAL));
/* clang-format on */

Result *mount_own_answer(Mount *mount) {
    Workload workload = workload_from_options(&mount->workload);
    if (workload_has_aio(&workload))
        return &mount->result;
    FOR_EACH(answer, mount->answers)
        if (streq(answer->workload.consumer, workload.consumer))
            return answer;
    return NULL;
}
