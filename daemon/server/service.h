/* What the methods work on. */
#pragma once

#include "daemon/jobs/jobs.h"
#include "daemon/registry/publish.h"
#include "daemon/registry/registry.h"

/* A reply that pollers would get again, byte for byte, kept for a moment. */
typedef struct Memo {
    char *request, *reply;
    uint64_t revision, made_usec;
} Memo;

typedef struct Service {
    struct event_base *base;
    Config config;
    const char *state_directory;
    uint64_t start_usec;
    StoreThread store;
    Processes processes;
    Registry registry;
    Publisher publisher;
    Queue jobs;
    Memo memos[64];
    struct event *connection_closed; /* Made active at each. */
} Service;
