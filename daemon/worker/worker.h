/* A worker: aiotuned run again with --worker, to do one task on a mount as the caller. */
#pragma once

#include "daemon/worker/protocol.h"

int worker_main(void);

/* An order whose directories are open and examined. */
typedef struct Assignment {
    const Order *order;
    uint64_t start_usec;
    int fds[MAX_PATHS];
    Location locations[MAX_PATHS];
    size_t n;
} Assignment;

/* Now and then, sends this with the trials that `report` has gathered. Fails once the daemon is
 * gone, or a directory is no longer fit to work in. */
int worker_progress(const Assignment *assignment, Report *report, const Progress *progress,
                    Error *error);

uint64_t worker_seed(void);

/* identity.c: takes on the caller's identity for good, and opens the order's paths with O_PATH. */
int identity_assume(const Order *order, int ret_fds[MAX_PATHS], Error *error);

/* sweep.c: fills in the runs, or sets a failure of its own kind before it returns an error. */
int sweep_work(const Assignment *assignment, Report *report, Error *error);

/* lab.c: the same, for a benchmark or a comparison. */
int study_work(const Assignment *assignment, Report *report, Error *error);

/* diagnose.c: fills in the first location's health. */
int diagnose_work(Assignment *assignment, Error *error);
