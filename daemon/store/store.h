/* Everything durable. These functions block, so the event loop goes through store_thread.h.
 *
 * A failure sticks, as it does on a stdio stream. The store keeps the first, and from then on reads
 * find nothing and writes do nothing. So a series of calls is checked once, by store_end(). An
 * output must be zeroed, stays so if nothing is found, and is the caller's to clear in any case. */
#pragma once

#include "model/job_spec.h"

typedef struct Store Store;

/* A database that is damaged, foreign or from a later release is refused, and left as it is. */
int store_open(const char *directory, Store **ret, Error *error);
void store_close(Store *store);
DEFINE_CLEANUP(Store *, store_close)

uint32_t store_schema_version(void);

/* sql.c */

/* Makes one transaction of the calls up to store_end(). */
void store_begin(Store *store);

/* Commits; or rolls back, returns the failure and forgets it. It also ends a series of reads. */
int store_end(Store *store, Error *error);

/* Fails the present series of calls, unless it has failed already. */
void store_fail(Store *store, int code, const char *format, ...) PRINTF(3, 4);

/* These fail the series if an allocation did: by its negative result, or by the NULL that it gave.
 */
void store_check_memory(Store *store, int result);
void *store_allocated(Store *store, void *pointer);

/* The failure so far, or 0. */
int store_failure(const Store *store, Error *error);

/* registrations.c */

typedef struct Registration {
    char path[PATH_MAX], mount_point[PATH_MAX];
    bool has_owner; /* A configured mount has none. Only its mount point is kept. */
    Credentials owner;
} Registration;

/* One with an empty mount point is deleted. */
void store_put_registration(Store *store, const Registration *registration);

/* Replaces it with the next in the order of their paths. Returns false if there is none. */
bool store_next_registration(Store *store, Registration *registration);

/* The two times in microseconds are of CLOCK_BOOTTIME, so that setting the clock ends no hold. */
typedef struct StoredHold {
    char name[NAME_SIZE];
    uint64_t since_at;
    uint64_t since_usec; /* 0 for a hold that was migrated from a schema without it. */
    uint64_t until_usec; /* 0 if it lasts until it is released. */
} StoredHold;
typedef LIST(StoredHold) StoredHoldList;

void store_put_hold(Store *store, const char *boot_id, const StoredHold *hold);

/* The empty name deletes them all. */
void store_delete_hold(Store *store, const char *name);

/* Holds that have run out, and those of any other boot, are not listed. */
void store_list_holds(Store *store, const char *boot_id, StoredHoldList *ret);

/* The number that pollers see, and a hash of what it stands for. */
typedef struct Generation {
    uint64_t number, digest;
} Generation;

Generation store_get_generation(Store *store);
void store_put_generation(Store *store, Generation generation);

/* The job that a [mount] section's options describe. */
typedef struct SectionJob {
    uint64_t options_hash;
    WorkloadJob job;
} SectionJob;
typedef LIST(SectionJob) SectionJobList;

void store_put_section_job(Store *store, const SectionJob *job);
void store_list_section_jobs(Store *store, SectionJobList *ret);

/* jobs.c */

uint64_t store_last_job_id(Store *store);
void store_add_job(Store *store, const Job *job, const JobSpec *spec);
void store_update_job(Store *store, const Job *job);
void store_get_job(Store *store, uint64_t id, Job *ret);
void store_list_jobs(Store *store, Page page, JobsReply *ret);

/* The first job after this id that is queued or running. Returns false if there is none. */
bool store_next_open_job(Store *store, uint64_t after, Job *ret, JobSpec *ret_spec);

/* They replace those of the job's earlier attempt. */
void store_put_trials(Store *store, uint64_t job, TrialList trials);

/* Deletes the trials of the jobs up to this one, except for those that gave a present answer. */
void store_prune_trials(Store *store, uint64_t last_job);

/* Up to `limit` of them, from after `cursor`, which starts at 0 and is moved on. */
void store_list_trials(Store *store, uint64_t job, size_t limit, uint64_t *cursor, TrialList *ret);

/* Notes bytes that an unattended job will write, or when negative, turned out not to. */
void store_charge(Store *store, uint64_t job, const char *device_id, int64_t bytes);

/* What unattended jobs wrote to the device in the last 24 hours. */
uint64_t store_charged_today(Store *store, const char *device_id);

/* edits.c */

/* If the device's id is new, and it is a known array that was made again, its history goes on under
 * both ids. Every function that takes a device's id accepts either. */
void store_recognise_device(Store *store, const Device *device);

/* Gives the run its id, and makes a result its device's answer. */
void store_add_run(Store *store, Run *run);

void store_pin(Store *store, uint64_t id);
void store_unpin(Store *store, const char *device_id);
void store_forget(Store *store, uint64_t id);

/* runs.c */

/* The present result for exactly this workload and variant. */
void store_find_answer(Store *store, const char *device_id, const Workload *workload,
                       const char *variant, Result *ret);

/* The latest result that was measured on another device of the same make, and that was not
 * slow for its kind. */
void store_find_like(Store *store, const Device *device, const Workload *workload, Result *ret);

/* It fails if there is no such run. */
void store_get_run(Store *store, uint64_t id, Run *ret);

/* Of any kind. */
void store_find_latest_run(Store *store, const char *device_id, Run *ret);

/* With an empty device id, of all devices. Only the query's page and `kind` count. */
void store_list_runs(Store *store, const char *device_id, const HistoryQuery *query,
                     RunsReply *ret);

/* The latest check of this workload that was accepted as the new normal, or 0. */
uint64_t store_last_accepted(Store *store, const char *device_id, const Workload *workload);

/* Oldest first, of this workload: the latest runs, and those that may have set the drive's level.
 * These are the last few sweeps, the last few accepted checks, and the first few checks after the
 * last sweep. */
enum { HISTORY_LEVELS = 8, HISTORY_LATEST = 48, MAX_HISTORY = 3 * HISTORY_LEVELS + HISTORY_LATEST };
void store_list_history(Store *store, const char *device_id, const Workload *workload,
                        RunList *ret);

/* What is known of the device's sustained write rate. */
Sustained store_find_sustained(Store *store, const char *device_id);
