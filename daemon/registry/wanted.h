/* The workload that a [mount] section asks for. */
#pragma once

#include "daemon/common/settings.h"

/* The code of the warning on an answer that is for another. */
#define OTHER_WORKLOAD "other_workload"

/* Whether one query may get a result of either. */
bool workloads_share_knobs(const Workload *a, const Workload *b);

/* Whether the workload has the knobs of the section's, and yet is not that. */
bool mount_wants_other(const MountConfig *config, const Workload *workload);

/* "this result is for (...), but [mount scratch] is configured for (...); ..." */
const char *other_workload_format(const MountConfig *config, const Workload *workload, bool pinned,
                                  char buffer[PATH_MAX]);
#define OTHER_WORKLOAD_TEXT(config, workload, pinned) \
    other_workload_format((config), (workload), (pinned), (char[PATH_MAX]){0})
