/* The durable queue. One job measures at a time.
 *
 * A function that changes something only begins the write to the store. Its caller waits for that
 * before it tells a client of success. */
#pragma once

#include "daemon/jobs/queue.h"

/* Takes up the jobs that were queued or running when the daemon last stopped. `job_changed` is made
 * active at each change of a job, and `hold_changed` at each of a hold. */
int jobs_start(Queue *queue, StoreThread *store, Processes *processes, struct event *job_changed,
               struct event *hold_changed, Error *error);

/* A running job goes back into the queue, and no other starts. */
void jobs_stop(Queue *queue);

/* Queues a job for these locations, whose paths stand in for those of the spec, and copies it to
 * `ret`. Returns 1 with the same caller's equal job that has not ended. */
int jobs_submit(Queue *queue, const JobSpec *asked, const Location *locations, Job *ret,
                Error *error);

/* Does nothing while a change of the job is being stored: ask again after that. */
void jobs_cancel(Queue *queue, uint64_t id);

/* Counts the client that runs a job's trials in and out. Without one, the job is cancelled. */
void jobs_attend(Queue *queue, uint64_t id);
void jobs_leave(Queue *queue, uint64_t id);

/* Hands the outcome to the job's worker, unless that no longer waits for it. */
int jobs_finish_trial(Queue *queue, uint64_t id, const TrialOutcome *outcome, Error *error);

/* A job with its progress, or NULL if only the store has it. Borrowed until the loop next runs. */
const Job *jobs_find(const Queue *queue, uint64_t id);

/* The first job for this canonical path that has not ended, or NULL. */
const Job *jobs_find_for_path(const Queue *queue, const char *path);

uint32_t jobs_count_queued(const Queue *queue);

/* 0 if none is running. */
uint64_t jobs_running_id(const Queue *queue);

/* A hold stops the running job at once. */
int jobs_hold(Queue *queue, const HoldRequest *request, Error *error);

/* -EBUSY under a hold, for a job that is not to wait for it. */
int jobs_check_not_held(const Queue *queue, Error *error);
