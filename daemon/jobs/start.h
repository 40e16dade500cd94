/* The store's part in starting a job: it finds what the worker builds on, and marks the job as
 * running. Only job_start_run() runs on the store's thread. */
#pragma once

#include "daemon/jobs/check.h"
#include "daemon/jobs/queue.h"

typedef struct JobStart {
    Job job;
    const JobSpec *spec;
    const Device *queued_on;
    uint64_t daily_write_bytes;
    Device device; /* If set, a result from a device like it may stand in for a search. */

    /* What job_start_run() finds. */
    Result standing, known;
    Expected expected;        /* For a check. */
    uint64_t allowance_bytes; /* What an unattended job may write, and has been charged. */
    Run if_drive_fails;       /* The failed check to store then. */
} JobStart;

int job_start_init(JobStart *start, const OpenJob *open, const Config *config);
int job_start_run(JobStart *start, Store *store, Error *error);
void job_start_done(JobStart *start);
