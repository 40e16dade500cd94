/* What a check is to measure, and the verdict on what it measured. */
#pragma once

#include "daemon/store/store.h"

/* The job that checks this recommendation. It borrows from it, and lacks its caller and its path.
 * `past_cliff` asks for a sustained rate even where the cliff takes long to reach. */
int check_make_spec(const Result *found, bool past_cliff, JobSpec *ret, Error *error);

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
int check_conclude(Store *store, const JobSpec *job, Run *run, Error *error);

/* Appends the check that says that the job's drive failed, unless nothing is known of the drive. */
void check_add_failure(Store *store, const JobSpec *job, const Device *device, const char *why,
                       RunList *runs);

/* shortfall.c */

/* `name` says where the result comes from. */
Reference reference_of(const Result *result, const char *name);

/* What the device still has to reach for this workload: the rates of an imported answer, or those
 * that its answer fell short of. Zeros if there are none, or a check was accepted since. */
Reference shortfall_find_standing(Store *store, const char *device_id, const Workload *workload);

/* Gives a sweep's result the warning slow_for_kind if it earns it. */
void shortfall_note(Store *store, const JobSpec *job, Result *found);
