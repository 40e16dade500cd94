/* Everything durable. These functions block, so the event loop goes through store_thread.h. One
 * that returns 0 has committed, unless it is part of a larger transaction. */
#pragma once

#include "model/job_spec.h"
#include "model/mount.h"

typedef struct Store Store;

/* A database that is damaged, foreign or from a later release is refused, and left as it is. */
int store_open(const char *directory, Store **ret, Error *error);
void store_close(Store *store);
DEFINE_CLEANUP(Store *, store_close)

uint32_t store_schema_version(void);

/* registrations.c */

typedef struct Registration {
    const char *path, *mount_point;
    /* Credentials, as JSON. NULL for a configured mount, of which only the mount point is kept. */
    const char *owner;
} Registration;

int store_put_registration(Store *store, const Registration *registration, Error *error);
int store_delete_registration(Store *store, const char *path, Error *error);
int store_each_registration(Store *store,
                            int (*visit)(void *userdata, const Registration *, Error *),
                            void *userdata, Error *error);

/* The two times in microseconds are of CLOCK_BOOTTIME, so that setting the clock ends no hold. */
typedef struct StoredHold {
    char name[NAME_SIZE];
    uint64_t since_at;
    uint64_t since_usec; /* 0 for a hold from the first release, which kept no time. */
    uint64_t until_usec; /* 0 if it lasts until it is released. */
} StoredHold;
typedef LIST(StoredHold) StoredHoldList;

int store_put_hold(Store *store, const char *boot_id, const StoredHold *hold, Error *error);

/* A NULL name deletes them all. */
int store_delete_hold(Store *store, const char *name, Error *error);

/* Holds that have run out, and those of any other boot, are not listed. */
int store_list_holds(Store *store, const char *boot_id, StoredHoldList *ret, Error *error);

/* The number that pollers see, and a hash of what it stands for. */
typedef struct Generation {
    uint64_t number, digest;
} Generation;

int store_get_generation(Store *store, Generation *ret, Error *error);
int store_put_generation(Store *store, Generation generation, Error *error);

/* The job that a [mount] section's options describe. */
typedef struct SectionJob {
    uint64_t options_hash;
    WorkloadJob job;
} SectionJob;
typedef LIST(SectionJob) SectionJobList;

int store_put_section_job(Store *store, const SectionJob *job, Error *error);

/* Adds to the list, which the caller frees on failure too. */
int store_list_section_jobs(Store *store, SectionJobList *list, Error *error);

/* jobs.c */

int store_last_job_id(Store *store, uint64_t *ret, Error *error);

/* A job with no id gets the next. */
int store_add_job(Store *store, Job *job, const JobSpec *spec, Error *error);

/* All of an update is stored, or none of it. */
typedef struct JobUpdate {
    Job *job; /* Gains the ids of the runs. */
    TrialList trials;
    RunList runs;
    /* Bytes that an unattended job will write, or when negative, turned out not to. */
    const char *charged_device;
    int64_t charged_bytes;
    /* Trials of jobs this far back go, unless they gave a present answer. 0: none do. */
    uint64_t keep_trials;
} JobUpdate;

int store_update_job(Store *store, const JobUpdate *update, Error *error);

int store_get_job(Store *store, uint64_t id, Job *ret, Error *error);
int store_list_jobs(Store *store, Page page, JobsReply *ret, Error *error);
/* The visitor may take what the job and its spec hold. */
int store_each_open_job(Store *store, int (*visit)(void *userdata, Job *, JobSpec *, Error *),
                        void *userdata, Error *error);

/* Up to `limit` of them, from after `cursor`, which starts at 0 and is moved on. */
int store_list_trials(Store *store, uint64_t job, size_t limit, uint64_t *cursor, TrialList *ret,
                      Error *error);

/* What unattended jobs wrote to the device in the last 24 hours. */
int store_charged_today(Store *store, const char *device_id, uint64_t *ret_bytes, Error *error);

/* devices.c */

/* If the device's id is new, and it is a known array that was made again, its history goes on under
 * both ids. Every function that takes a device's id accepts either. Inside a transaction. */
int store_recognise_device(Store *store, const Device *device, Error *error);

/* edits.c: each is for use inside a transaction. */

int store_pin(Store *store, uint64_t id, Error *error);
int store_unpin(Store *store, const char *device_id, Error *error);
int store_forget(Store *store, uint64_t id, Error *error);

/* runs.c */

/* Runs of no job: all of them or none. Sets their ids. */
int store_add_runs(Store *store, RunList runs, Error *error);

/* The present result for exactly this workload and variant, for which NULL is "". If there is none,
 * `ret` stays zero. */
int store_find_answer(Store *store, const char *device_id, const Workload *workload,
                      const char *variant, Result *ret, Error *error);

/* Of any kind. If there is none, `ret` stays zero. */
int store_find_latest_run(Store *store, const char *device_id, Run *ret, Error *error);

/* The latest result that was measured on another device of the same make, and that was not
 * slow for its kind. -ENODATA if none. */
int store_find_like(Store *store, const Device *device, const Workload *workload, Result *ret,
                    Error *error);

int store_get_run(Store *store, uint64_t id, Run *ret, Error *error);

/* With no device id, of all devices. Only the query's page, `answers` and `kind` count. */
int store_list_runs(Store *store, const char *device_id, const HistoryQuery *query, RunsReply *ret,
                    Error *error);

/* The latest check of this workload that was accepted as the new normal, or 0. */
int store_last_accepted(Store *store, const char *device_id, const Workload *workload,
                        uint64_t *ret_run, Error *error);

/* Oldest first, of this workload: the latest runs, and those that may have set the drive's level.
 * These are the last few sweeps, the last few accepted checks, and the first few checks after the
 * last sweep. */
enum { HISTORY_LEVELS = 8, HISTORY_LATEST = 48, MAX_HISTORY = 3 * HISTORY_LEVELS + HISTORY_LATEST };
int store_list_history(Store *store, const char *device_id, const Workload *workload, RunList *ret,
                       Error *error);

/* The latest of its kind; a disturbed one only if all are. If there is none, `ret` stays zero. */
int store_find_study(Store *store, const char *device_id, const char *kind, Study *ret,
                     Error *error);

/* What is known of the device's sustained write rate. If nothing is, `ret` stays zero. */
int store_find_sustained(Store *store, const char *device_id, Sustained *ret, Error *error);
