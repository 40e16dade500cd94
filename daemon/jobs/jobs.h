/* The durable queue. One job measures at a time. */
#pragma once

#include "daemon/common/config.h"
#include "daemon/jobs/process.h"
#include "daemon/store/store.h"

typedef struct Jobs Jobs;

typedef struct JobsContext {
    struct event_base *base;
    const Config *config;
    Store *store;
    /* Made active when a job changes, and when there is a new result. */
    struct event *job_changed, *answers_changed;
} JobsContext;

/* Takes up the jobs that were queued or running when the daemon last stopped. */
int jobs_new(JobsContext context, Jobs **ret, Error *error);

/* A running job goes back into the queue. */
void jobs_free(Jobs *jobs);

/* Queues a job for these locations, whose paths stand in for those of the spec. Returns 1 with the
 * same caller's equal job that has not ended. The job is borrowed until the loop next runs. */
int jobs_submit(Jobs *jobs, const JobSpec *asked, const Location *locations, const Job **ret,
                Error *error);

int jobs_cancel(Jobs *jobs, uint64_t id, Error *error);

/* A copy, with its progress if it is running. */
int jobs_get(Jobs *jobs, uint64_t id, Job *ret, Error *error);

/* The first job for this canonical path that has not ended, or NULL. */
const Job *jobs_find_for_path(const Jobs *jobs, const char *path);

uint32_t jobs_queued(const Jobs *jobs);
uint64_t jobs_running(const Jobs *jobs);

int jobs_set_hold(Jobs *jobs, const char *name, bool held, Error *error);
const StringList *jobs_holds(const Jobs *jobs);
