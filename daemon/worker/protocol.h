/* What the daemon and a worker say to each other: one WorkerRequest, then any number of Reports.
 * proto/internal.varlink documents both. */
#pragma once

#include "device/location.h"
#include "model/job_spec.h"

static inline bool report_is_last(const Report *report) {
    return report->location.path || report->runs.n > 0 || report->failure;
}
