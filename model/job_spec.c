#include "model/job_spec.h"

static const char *const type_names[] = {"", KIND_SWEEP, "bench", KIND_COMPARE, KIND_CHECK, NULL};

/* clang-format off */
DEFINE_SCHEMA(Credentials,
    FIELD(Credentials, uid, AS_INT),
    FIELD(Credentials, gid, AS_INT),
    LIST_FIELD(Credentials, groups, NGROUPS_MAX, AS_INT));

/* Queued jobs outlast an upgrade, so a new field must be optional. */
DEFINE_SCHEMA(JobSpec,
    FIELD(JobSpec, type, AS_ENUM, OPTIONAL, .names = type_names),
    FIELD(JobSpec, caller, OF(Credentials)),
    FIELD(JobSpec, unattended, AS_BOOL),
    LIST_FIELD(JobSpec, paths, MAX_PATHS, AS_STRING),
    LIST_FIELD(JobSpec, device_ids, MAX_PATHS, AS_STRING),
    FIELD(JobSpec, workload, OF(Workload), OPTIONAL),
    FIELD(JobSpec, training, OF(TrainingJob), OPTIONAL),
    FIELD(JobSpec, time_usec, AS_INT, OPTIONAL),
    FIELD(JobSpec, max_write_bytes, AS_INT, OPTIONAL),
    FIELD(JobSpec, exhaustive, AS_BOOL, OPTIONAL),
    FIELD(JobSpec, grid, OF(Grid), OPTIONAL),
    FIELD(JobSpec, pg_bindir, AS_STRING, OPTIONAL),
    FIELD(JobSpec, bench, AS_TEXT, OPTIONAL),
    LIST_FIELD(JobSpec, options, MAX_BENCH_OPTIONS, OF(BenchOption), OPTIONAL),
    LIST_FIELD(JobSpec, sides, 2, OF(Side), OPTIONAL),
    FIELD(JobSpec, checked, AS_SETTING, OPTIONAL),
    FIELD(JobSpec, accept, AS_BOOL, OPTIONAL),
    FIELD(JobSpec, cliff, OF(Sustained), OPTIONAL),
    FIELD(JobSpec, level, OF(Reference), OPTIONAL),
    FIELD(JobSpec, confirm_usec, AS_INT, OPTIONAL),
    FIELD(JobSpec, unless_held, AS_BOOL, OPTIONAL),
    FIELD(JobSpec, timeout_usec, AS_INT, OPTIONAL),
    FIELD(JobSpec, label, AS_TEXT, OPTIONAL),
    FIELD(JobSpec, known, OF(Result), OPTIONAL),
    FIELD(JobSpec, force, AS_BOOL, OPTIONAL),
    FIELD(JobSpec, against, OF(Reference), OPTIONAL));
/* clang-format on */

const char *job_spec_kind(const JobSpec *job) {
    return job->type == JOB_TYPE_BENCH ? job->bench : type_names[job->type];
}
