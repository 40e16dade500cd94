/* A worker: aiotuned run again with --worker, to do one task on a mount as the caller. It gets one
 * WorkerRequest, and sends any number of Reports. proto/internal.varlink documents both. A report
 * with an order for the job's client is answered with a TrialOutcome. */
#pragma once

#include "device/location.h"
#include "model/job_spec.h"

static inline bool report_is_last(const Report *report) {
    return report->location.path || report->runs.n > 0 || report->failure;
}

int worker_main(void);

/* identity.c: takes on the caller's identity for good, and opens the request's paths with O_PATH.
 * It fills in the job's data directory, since finding that may take root's rights. */
int identity_assume(WorkerRequest *request, int ret_fds[MAX_PATHS], Error *error);
