/* What a method sees of its call.
 *
 * A method that has to wait returns CALL_WAIT or CALL_WAIT_FOR_STORE, and is run again from the top
 * when anything changes. So it must not do twice what it did before it waited. */
#pragma once

#include "daemon/server/connection.h"
#include "daemon/server/replies.h"

enum {
    CALL_WAIT = -EINPROGRESS,
    CALL_WAIT_FOR_STORE = -EALREADY, /* The call fails if that takes longer than store_timeout. */
    CALL_CONTINUES = 1,              /* Reply if the reply is new, and wait. */
};

typedef enum Access { ACCESS_ANYONE, ACCESS_OPERATOR, ACCESS_OWNER } Access;

/* What a method's `read` works on. */
typedef struct Reading {
    char device_id[sizeof((Device *)0)->id];
    void *in, *out;
    uint64_t cursor, n_items; /* Zero at first, and the method's to keep its place with. */
    bool more; /* Set by a `read` that gave a slice of a long list, and is to be called again. */
} Reading;

typedef struct Method {
    const char *name;
    const Schema *in, *out;
    Access access;
    bool changes; /* For one that is open to anyone: it is run even if its client has left. */
    bool streams;
    bool polled;      /* Its reply is the same for everyone, and is worth remembering. */
    bool after_files; /* Whoever gets its reply is to find the published files up to date. */
    int (*run)(Call *call, Error *error);

    /* After call_read_store(), `read` fills in the reply on the store's thread. Then `finish`, if
     * there is one, completes it on the loop; that is for replies of one slice. */
    void (*read)(Store *store, Reading *reading);
    int (*finish)(Call *call, Error *error);
} Method;

#define METHOD(Name, ...) \
    { .name = #Name, .in = &Name##_in_schema, .out = &Name##_out_schema, __VA_ARGS__ }

/* Zeros until something fails. */
typedef struct Failed {
    int code;
    char *message; /* NULL for want of memory. */
} Failed;

struct Call {
    Connection *connection; /* NULL if it has ended, and waits only for its read. */
    Service *service;
    const Credentials *caller;
    const Method *method;
    void *in,
        *out; /* The structs of its parameters, and of its reply, which each run finds zeroed. */
    bool oneway;
    bool is_personal;      /* Its reply depends on who asks, even if the method is polled. */
    uint64_t attended_job; /* The job whose trials its client runs, or 0. */
    uint64_t begun_usec, last_reply_hash;

    LocationList locations; /* Of the look-ups so far. */
    Plan plan;              /* Once a worker has made it. */
    Process *lookup;
    Failed failed_lookup, failed_change;

    bool has_waited_for_store;
    uint64_t change_begun_usec;
    bool changing;                   /* The writes that the present run adds are the call's. */
    uint64_t first_write, end_write; /* Their numbers, from the first to just past the last. */
    char *reply;                     /* Held back until they are stored. */

    enum { READ_NONE, READ_WANTED, READ_ON_THREAD } read_state;
    uint64_t read_begun_usec;
    Reading reading;
    EncodedItems items; /* Of the slices so far. */
};

/* Answers the call, or leaves it waiting in connection->call. If the reply was sent at once, and
 * anyone who sends the same request would get it too, returns it for the caller to free. */
char *call_begin(Connection *connection, const Method *method, const Envelope *envelope);
void call_resume(Call *call);
void call_free(Call *call);

/* Tells a waiting call of the end of a store task, as a StoreListener hears of it. */
void call_hear_of_store(Call *call, uint64_t write, int result, const Error *error);

/* Comes before any change. The reply then waits until what the method has added to the store is
 * committed, and turns into an error if it is not. Gives CALL_WAIT_FOR_STORE while earlier writes
 * are under way, so that no change builds on one that may yet fail. */
int call_begin_change(Call *call);

/* The same with no wait, for a change that must stop a job even while the store is stalled. */
void call_begin_urgent_change(Call *call);

/* CALL_WAIT_FOR_STORE, or 0 once no write is under way. */
static inline int call_await_writes(const Call *call) {
    return store_thread_is_writing(&call->service->store) ? CALL_WAIT_FOR_STORE : 0;
}

/* A `run` for a method that only reads. */
int call_only_read(Call *call, Error *error);

/* Has the method's `read` give the reply. `run` returns the result. `device_id` may be empty. */
int call_read_store(Call *call, const char *device_id);

/* Root, or the daemon's own user. */
bool call_is_from_owner(const Call *call);

/* Those, or the group. */
bool call_is_from_operator(const Call *call);
