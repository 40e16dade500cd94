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

int check_find_expected(Store *store, const JobSpec *job, Expected *ret, Error *error);

/* Holds the rates in the run's study against the device's level or its kind, and fills in the
 * verdict. */
int check_conclude(Store *store, const JobSpec *job, Run *run, Error *error);

/* Prepares the check that is stored if the job's drive fails. It owns nothing. It stays zero if
 * nothing is known of the drive. */
int check_prepare_failure(Store *store, const JobSpec *job, const Device *device, Run *ret,
                          Error *error);
void check_set_failure(Run *run, const char *why);
