/* What a check is to measure, and how a check or a sweep stands against what is expected of it. */
#pragma once

#include "daemon/store/store.h"

/* The job that checks this recommendation. It borrows from it, and lacks its caller and its path.
 * `past_cliff` asks for a sustained rate even where the cliff takes long to reach. */
int check_make_spec(const Result *found, bool past_cliff, JobSpec *ret, Error *error);

/* The time that each of `n_jobs` may measure for, if all are to end within one timeout. */
static inline uint64_t deadline_budget_usec(uint64_t timeout_usec, size_t n_jobs) {
    return timeout_usec / 2 / n_jobs;
}

/* Cuts the job down to this time, if it would take longer. */
void check_fit_time(JobSpec *job, uint64_t time_usec);

/* What a check is held against. One with no name is not known. */
typedef struct Expected {
    Reference level;   /* The drive's own, which only a sweep or an accepted check moves. */
    Reference of_kind; /* That of others like it. */
} Expected;

Expected check_find_expected(Store *store, const JobSpec *job);

/* Holds the rates in the run's study against the device's level or its kind, and fills in the
 * verdict. */
void check_conclude(Store *store, const JobSpec *job, Run *run);

/* Appends the check that says that the job's drive failed, unless nothing is known of the drive. */
void check_add_failure(Store *store, const JobSpec *job, const Device *device, const char *why,
                       RunList *runs);

/* `name` says where the result comes from. */
Reference reference_of(const Result *result, const char *name);

/* Gives a sweep's result the warning slow_for_kind if it earns it. */
void shortfall_note(Store *store, const JobSpec *job, Result *found);
