#include "proto/upkeep.h"

/* clang-format off */
static DEFINE_SCHEMA(MountJob,
    FIELD(MountJob, name, AS_TEXT),
    FIELD(MountJob, training, OF(TrainingJob)));

static DEFINE_SCHEMA(MountSeed,
    FIELD(MountSeed, name, AS_TEXT),
    FIELD(MountSeed, export, OF(Export)));

DEFINE_SCHEMA(AutotuneRequest,
    LIST_FIELD(AutotuneRequest, names, MAX_PAGE, AS_STRING, OPTIONAL),
    LIST_FIELD(AutotuneRequest, jobs, MAX_PAGE, OF(MountJob), OPTIONAL),
    LIST_FIELD(AutotuneRequest, seeds, MAX_PAGE, OF(MountSeed), OPTIONAL),
    FIELD(AutotuneRequest, unless_held, AS_BOOL, OPTIONAL),
    FIELD(AutotuneRequest, force, AS_BOOL, OPTIONAL),
    FIELD(AutotuneRequest, label, AS_TEXT, OPTIONAL));

DEFINE_SCHEMA(CheckRequest,
    FIELD(CheckRequest, path, AS_STRING, OPTIONAL),
    FIELD(CheckRequest, workload, OF(WorkloadOptions), OPTIONAL),
    FIELD(CheckRequest, accept, AS_BOOL, OPTIONAL),
    FIELD(CheckRequest, timeout_usec, AS_INT, OPTIONAL, .min = MIN_CHECK_TIMEOUT_USEC, .max = DAY),
    FIELD(CheckRequest, against, OF(Export), OPTIONAL),
    FIELD(CheckRequest, label, AS_TEXT, OPTIONAL));
/* clang-format on */
