/* Examines a path off the event loop: in a worker, as the caller, under a deadline and a cap. */
#pragma once

#include <sys/queue.h>

#include "daemon/common/config.h"
#include "daemon/jobs/process.h"

typedef struct Lookup Lookup;

typedef struct Lookups {
    struct event_base *base;
    const Config *config;
    TAILQ_HEAD(, Lookup) all;
} Lookups;

/* On success the handler may take what the report holds. On failure there is no report. */
typedef void (*LookupHandler)(void *userdata, int result, Report *report, const Error *error);

/* The handler is called once, later, unless the look-up is cancelled first. -EDQUOT at the cap. */
int lookup_start(Lookups *lookups, const WorkerRequest *request, LookupHandler handler,
                 void *userdata, Lookup **ret, Error *error);

void lookup_cancel(Lookup *lookup);
void lookups_cancel_all(Lookups *lookups);
