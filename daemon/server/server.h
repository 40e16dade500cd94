/* The Varlink server: accepts connections, within the limits. */
#pragma once

#include <sys/stat.h>

#include "daemon/server/connection.h"

typedef struct Server {
    Connections connections;
    int fd;
    const char *path; /* Borrowed. NULL unless the daemon made the socket's file. */
    struct stat file;
    struct event *acceptable, *pause;
} Server;

/* Serves the socket that systemd passed. With none, binds `path`, in place of a socket of the same
 * user's that nobody listens on. */
int server_start(Server *server, Service *service, const char *path, Error *error);

/* Closes the connections, and removes the socket's file if it is still the one that was made. */
void server_stop(Server *server);

/* Has every waiting call look again at what it waits for. */
void server_wake(Server *server);
