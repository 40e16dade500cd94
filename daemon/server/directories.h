/* Steps that the methods share, from a directory's path to a job on it. Each may return CALL_WAIT
 * or CALL_WAIT_FOR_STORE, which the method passes on. */
#pragma once

#include "daemon/server/call.h"

/* Looks each path up as the caller, once for the call. With 0, call->locations has them all. */
int call_look_up(Call *call, WorkerTask task, const StringList *paths, Error *error);

/* Looks up directories that are to be measured, and refuses those that cannot be. */
int call_inspect(Call *call, const StringList *paths, Error *error);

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
