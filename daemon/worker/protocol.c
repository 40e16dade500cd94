#include "daemon/worker/protocol.h"

static const char *const task_names[] = {"",         "look_up", "inspect", "run_job",
                                         "diagnose", "probe",   "plan",    NULL};
static const char *const failure_names[] = {"",         "no_path", "unsuitable", "invalid",
                                            "gave_way", "unlike",  "drive",      NULL};

/* clang-format off */
DEFINE_SCHEMA(WorkerRequest,
    FIELD(WorkerRequest, task, AS_ENUM, .names = task_names),
    FIELD(WorkerRequest, job, OF(JobSpec)),
    FIELD(WorkerRequest, tidy, AS_BOOL, OPTIONAL),
    FIELD(WorkerRequest, standing, AS_SETTING, OPTIONAL),
    FIELD(WorkerRequest, known, OF(Result), OPTIONAL),
    FIELD(WorkerRequest, reserve_percent, AS_INT, OPTIONAL),
    FIELD(WorkerRequest, write_cap_bytes, AS_INT, OPTIONAL),
    FIELD(WorkerRequest, idle_bytes_per_second, AS_INT, OPTIONAL));

DEFINE_SCHEMA(Report,
    FIELD(Report, progress, OF(Progress), OPTIONAL),
    LIST_FIELD(Report, trials, MAX_TRIALS, OF(Trial), OPTIONAL),
    FIELD(Report, location, OF(Location), OPTIONAL),
    FIELD(Report, plan, OF(Plan), OPTIONAL),
    LIST_FIELD(Report, runs, MAX_PATHS, OF(Run), OPTIONAL),
    FIELD(Report, failure, AS_ENUM, OPTIONAL, .names = failure_names),
    FIELD(Report, message, AS_STRING, OPTIONAL));
/* clang-format on */
