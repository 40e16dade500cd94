/* The Varlink server: connections, access, limits and methods. */
#pragma once

#include "daemon/jobs/jobs.h"
#include "daemon/registry/registry.h"

/* What the methods work on. */
typedef struct Service {
    struct event_base *base;
    Config config;
    const char *state_directory;
    uint64_t start_usec;
    Store *store;
    Lookups lookups;
    Registry *registry;
    Jobs *jobs;
    struct event *connection_closed; /* Made active at each. */
} Service;

typedef struct Server Server;

/* Serves a listening socket, which stays the caller's. */
int server_new(Service *service, int listen_fd, Server **ret, Error *error);
void server_free(Server *server);

/* Has every waiting call look again at what it waits for. */
void server_wake(Server *server);

uint32_t server_connections(const Server *server);

/* listen.c: binds the path, in place of a socket that nobody listens on. Returns the descriptor. */
int listen_on(const char *path, Error *error);
