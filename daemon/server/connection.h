/* One client: its bytes in and out, and its calls, one at a time and in order. */
#pragma once

#include <event2/buffer.h>

#include "daemon/server/memo.h"
#include "daemon/server/server.h"
#include "proto/varlink.h"

typedef struct Call Call;

typedef struct Connection {
    Server *server;
    Service *service;
    TAILQ_ENTRY(Connection) link;
    int fd;
    Credentials peer;
    uint64_t opened_usec;
    struct event *readable, *writable, *resume;
    struct evbuffer *input, *output;
    Call *call;          /* The one that is waiting. */
    const char *request; /* The text of the call that is beginning. */
    bool ended;          /* No more will be read. */
    bool deaf;           /* No more can be written. */
} Connection;

struct Server {
    Service *service;
    struct event *acceptable, *pause;
    TAILQ_HEAD(, Connection) connections;
    uint32_t n_connections;
    Memo memo;
};

/* Takes over the descriptor if it succeeds. */
int connection_new(Server *server, int fd);
void connection_free(Connection *connection);

/* Has the connection carry on, from the loop. */
static inline void connection_wake(Connection *connection) {
    timer_arm(connection->resume, 0);
}

/* Queues a message. NULL, for want of memory, closes the connection, as the order would be lost. */
void connection_send(Connection *connection, json_object *message);

/* Keeps the reply for whoever sends the present request again. It must not depend on the caller. */
void connection_remember(Connection *connection, json_object *reply);

/* Facts that were read since then are recent enough for this client. */
uint64_t connection_not_before_usec(const Connection *connection);

/* A reply with one of our own errors. */
json_object *complaint_reply(int code, const char *message);

/* call.c */

/* Answers the call, or leaves it waiting in connection->call. */
void call_begin(Connection *connection, const Envelope *envelope);
void call_continue(Call *call);
bool call_is_streaming(const Call *call);
void call_free(Call *call);
