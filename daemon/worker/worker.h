/* A worker: aiotuned run again with --worker, to do one task on a mount as the caller. */
#pragma once

#include "daemon/worker/protocol.h"

int worker_main(void);

/* An order whose directories are open and examined. */
typedef struct Assignment {
    const Order *order;
    uint64_t start_usec;
    int fds[MAX_PATHS];
    Site sites[MAX_PATHS];
    size_t n;
} Assignment;

/* Fails once the daemon is gone. */
int worker_report(const Report *report);

/* identity.c: takes on the caller's identity for good, and opens the order's paths with O_PATH. */
int identity_assume(const Order *order, int ret_fds[MAX_PATHS], Error *error);

/* sweep.c: fills in the runs, or sets a failure of its own kind before it returns an error. */
int sweep_work(const Assignment *assignment, Report *report, Error *error);

/* diagnose.c: fills in the first site's health. */
int diagnose_work(Assignment *assignment, Error *error);
