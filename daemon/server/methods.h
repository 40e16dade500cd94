/* The methods of org.aiotune.tuner, and the steps that they share. Each step may return CALL_WAIT
 * or CALL_WAIT_FOR_STORE, which the method passes on. */
#pragma once

#include "daemon/server/call.h"

/* By subject. Each table ends with a method that has no name. */
extern const Method query_methods[], job_methods[], mount_methods[], fleet_methods[],
    study_methods[], run_methods[], autotune_methods[];

/* dispatch.c: replies to the request, or leaves a call waiting in connection->call. */
void dispatch_request(Connection *connection, const char *request, size_t length);

/* directories.c */

/* Looks the path up as the caller, once for the call. With 0, call->locations has it. */
int call_look_up(Call *call, WorkerTask task, char *path, Error *error);

/* The same for a directory that is to be measured. It refuses one that cannot be. */
int call_inspect(Call *call, char *path, Error *error);

/* Inspects the job's directories and plans it, to refuse at once what its worker would later. */
int call_plan(Call *call, const JobSpec *spec, Plan *ret, Error *error);

/* Inspects the directory, and registers it. */
int call_register(Call *call, char *path, Entry **ret, Error *error);

/* Registers the inspected directories, and queues the job for them. Returns 1 if it joined one. */
int call_submit(Call *call, const JobSpec *spec, Job *ret, Error *error);

/* Queues a job that nobody waits for, on a configured mount that is present. */
int call_submit_unattended(Call *call, const JobSpec *spec, const Entry *entry, Job *ret,
                           Error *error);

/* Returns 0 once this is stored as the job of the section. */
int call_describe_job(Call *call, const MountConfig *config, const Inputs *inputs, Error *error);

/* target.c */

typedef struct Target {
    Facts facts;
    const MountConfig *config; /* Of a configured mount on the device, or NULL. */
} Target;

/* `device_number` is the path's st_dev as the client saw it, or 0. */
int call_find_target(Call *call, char *path, uint64_t device_number, Target *ret, Error *error);
