/* The Varlink server: accepts connections, within the limits. */
#pragma once

#include "daemon/server/service.h"

typedef struct Server Server;

/* Serves a listening socket, which stays the caller's. */
int server_new(Service *service, int listen_fd, Server **ret, Error *error);
void server_free(Server *server);

/* Has every waiting call look again at what it waits for. */
void server_wake(Server *server);

uint32_t server_count_connections(const Server *server);
