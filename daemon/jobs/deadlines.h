/* Ends the jobs that are not to wait: those with unless_held, or with a timeout. */
#pragma once

#include "daemon/jobs/queue.h"

/* The time that each of `n_jobs` may measure for, if all are to end within one timeout. */
static inline uint64_t deadline_budget_usec(uint64_t timeout_usec, size_t n_jobs) {
    return timeout_usec / 2 / n_jobs;
}

/* Whether a job with a timeout could no longer start and be sure to end in time. */
bool deadline_is_too_near(const OpenJob *open);

/* Ends those that have met a hold or whose time is up, and sets the timer for the others. */
void deadlines_enforce(Queue *queue);
