/* The Varlink server: accepts connections, within the limits. */
#pragma once

#include <sys/stat.h>

#include "daemon/server/connection.h"

typedef struct Server {
    Connections connections;
    struct event *acceptable, *pause;
} Server;

/* Serves a listening socket, which stays the caller's. */
int server_start(Server *server, Service *service, int listen_fd, Error *error);

/* Has every waiting call look again at what it waits for. */
void server_wake(Server *server);

/* listen.c */

typedef struct Listener {
    int fd;
    const char *path; /* Borrowed. NULL unless the daemon made the socket's file. */
    struct stat file;
} Listener;

/* Takes the socket that systemd passed. With none, binds `path`, in place of a socket of the same
 * user's that nobody listens on. */
int listener_open(const char *path, Listener *ret, Error *error);

/* Removes the socket's file, if it is still the one that was made. */
void listener_close(Listener *listener);
