/* The Varlink server: accepts connections, within the limits. */
#pragma once

#include "daemon/server/connection.h"

typedef struct Server {
    Connections connections;
    struct event *acceptable, *pause;
} Server;

/* Serves a listening socket, which stays the caller's. */
int server_start(Server *server, Service *service, int listen_fd, Error *error);

/* Has every waiting call look again at what it waits for. */
void server_wake(Server *server);
