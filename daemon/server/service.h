/* What the methods work on. */
#pragma once

#include "daemon/jobs/jobs.h"
#include "daemon/registry/publish.h"
#include "daemon/registry/registry.h"

typedef struct Service {
    struct event_base *base;
    Config config;
    const char *state_directory;
    uint64_t start_usec;
    StoreThread *store;
    Lookups lookups;
    Registry *registry;
    Publisher *publisher;
    Queue *jobs;
    struct event *connection_closed; /* Made active at each. */
} Service;
