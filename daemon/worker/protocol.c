#include "daemon/worker/protocol.h"

static const char *const task_names[] = {"",         "look_up", "inspect", "sweep",
                                         "diagnose", "probe",   NULL};
static const char *const failure_names[] = {"",         "no_path", "unsuitable",
                                            "gave_way", "unlike",  NULL};

/* clang-format off */
DEFINE_SCHEMA(Credentials,
    FIELD(Credentials, uid, AS_INT),
    FIELD(Credentials, gid, AS_INT),
    LIST_FIELD(Credentials, groups, NGROUPS_MAX, AS_INT));

DEFINE_SCHEMA(Order,
    FIELD(Order, task, AS_ENUM, .names = task_names),
    FIELD(Order, caller, OF(Credentials)),
    FIELD(Order, request, OF(SweepRequest)),
    LIST_FIELD(Order, device_ids, MAX_PATHS, AS_STRING),
    FIELD(Order, study, OF(StudyRequest), OPTIONAL),
    FIELD(Order, unattended, AS_BOOL),
    FIELD(Order, standing, OF(Aio), OPTIONAL),
    FIELD(Order, known, OF(Recommendation), OPTIONAL),
    FIELD(Order, reserve_percent, AS_INT, OPTIONAL),
    FIELD(Order, write_cap_bytes, AS_INT, OPTIONAL),
    FIELD(Order, idle_bytes_per_second, AS_INT, OPTIONAL));

DEFINE_SCHEMA(Report,
    FIELD(Report, progress, OF(Progress), OPTIONAL),
    LIST_FIELD(Report, trials, MAX_TRIALS, OF(Trial), OPTIONAL),
    FIELD(Report, location, OF(Location), OPTIONAL),
    LIST_FIELD(Report, runs, MAX_PATHS, OF(Run), OPTIONAL),
    FIELD(Report, failure, AS_ENUM, OPTIONAL, .names = failure_names),
    FIELD(Report, message, AS_STRING, OPTIONAL));
/* clang-format on */
