/* What a method sees of its call.
 *
 * A method that has to wait returns CALL_WAIT, and is run again from the top when a look-up ends or
 * anything changes. So it must change nothing until it has all that it needs. */
#pragma once

#include "daemon/server/connection.h"
#include "proto/varlink.h"

enum {
    CALL_WAIT = -EINPROGRESS,
    CALL_CONTINUES = 1, /* Reply if the reply is new, and wait. */
};

typedef enum Access { ACCESS_ANYONE, ACCESS_OPERATOR, ACCESS_OWNER } Access;

typedef struct Method {
    const char *name;
    const Schema *in, *out;
    Access access;
    bool streams;
    bool polled; /* Its reply is the same for everyone, and is worth remembering. */
    int (*run)(Call *call, const void *in, void *out, Error *error);
} Method;

/* Each ends with a method that has no name. */
extern const Method query_methods[], job_methods[], mount_methods[], fleet_methods[],
    study_methods[];

struct Call {
    Connection *connection;
    Service *service;
    const Credentials *caller;
    const Method *method;
    void *in;
    bool oneway;
    uint64_t begun_usec, last_reply_hash;

    LIST(Location) locations; /* Of the look-ups so far. */
    Lookup *lookup;
    int lookup_result;
    char *lookup_failure;
};

/* Answers the call, or leaves it waiting in connection->call. If the reply was sent at once, and
 * anyone who sends the same request would get it too, returns it for the caller to free. */
char *call_begin(Connection *connection, const Method *method, const Envelope *envelope);
void call_resume(Call *call);
void call_free(Call *call);

#define server_connections(server) (call->connection->connections->n)

/* Looks the paths up as the caller, once for each call. With 0, call->locations has one for each.
 */
int call_look_up(Call *call, Task task, char *const *paths, size_t n, Error *error);

/* Root, or the daemon's own user. */
bool call_is_from_owner(const Call *call);

/* Those, or the group. */
bool call_is_from_operator(const Call *call);

/* methods_job.c: looks up directories that are to be measured, and refuses those that cannot be. */
int call_inspect(Call *call, const StringList *paths, Error *error);

/* Inspects the job's directories and plans it, to refuse at once what its worker would later. */
int call_plan(Call *call, const JobSpec *spec, Plan *ret, Error *error);

/* Registers the inspected directories, and queues the job for them. Returns 1 if it joined a job.
 */
int call_submit(Call *call, const JobSpec *spec, Job *ret, Error *error);

/* methods_mount.c: looks the directory up, and registers it. */
int call_register(Call *call, char *path, Entry **ret, Error *error);

/* target.c: the device that a query's path or name stands for, and its configured mount or NULL. */
int call_find_target(Call *call, char *path, uint64_t device_number, Facts *ret,
                     const MountConfig **ret_config, Error *error);
