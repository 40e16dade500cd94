/* The clients: their bytes in and out, and their turns.
 *
 * A turn begins one call, or lets one that waits look again. A connection has one call at a time,
 * so its replies are in order. Users get turns by users_next(), and a user's connections in
 * rotation. */
#pragma once

#include <event2/buffer.h>

#include "daemon/server/service.h"
#include "daemon/server/users.h"

typedef struct Call Call;
typedef struct Connection Connection;

/* What gives requests their meaning. */
typedef struct CallHandlers {
    /* Replies to the request, or leaves a call waiting in connection->call. */
    void (*begin)(Connection *connection, const char *request, size_t length);
    void (*resume)(Call *call);
    void (*free)(Call *call);
} CallHandlers;

typedef struct Connections {
    Service *service;
    CallHandlers handlers;
    TAILQ_HEAD(, Connection) all;
    uint32_t n;
    Users users;
    struct event *turns;
    int hangups_fd; /* An epoll set of the connections that are not being read. */
} Connections;

struct Connection {
    Connections *connections;
    TAILQ_ENTRY(Connection) link, ready_link;
    int fd;
    Credentials peer;
    User *user;
    uint64_t opened_usec;
    struct event *readable, *writable;
    struct event *alarm; /* A timer that wakes the waiting call. */
    struct evbuffer *input, *output;
    size_t n_requests; /* Whole ones in the input. */
    uint64_t memory_charge;

    Call *call;                 /* The one that is waiting. */
    size_t request_bytes;       /* Of that call, which holds about as much. */
    size_t partial_reply_bytes; /* What that call has of a long reply so far. */
    bool woken;                 /* That call is to look again. */

    bool ready;      /* It is in its user's queue for a turn. */
    bool in_hangups; /* It is in the epoll set. */
    bool input_ended;
    bool gone; /* No reply can reach the client any more. */
};

int connections_init(Connections *connections, Service *service, CallHandlers handlers,
                     Error *error);
void connections_close_all(Connections *connections);

/* It may take what `peer` holds. It takes over the descriptor if it succeeds. */
int connections_add(Connections *connections, int fd, Credentials *peer);

/* 0 if the client lies outside the daemon's PID namespace. */
pid_t connection_peer_pid(const Connection *connection);

/* Gives the waiting call a turn soon. */
void connection_wake(Connection *connection);

/* Charges the part of a reply that is ready. -EDQUOT if the user has no memory left for more. */
int connection_keep_partial_reply(Connection *connection, size_t bytes, Error *error);

/* For work that was done outside a turn, at this cost in time. */
void connection_served(Connection *connection, uint64_t usec);

/* Queues a reply. If it is too large for the user's share of memory, an error goes in its place,
 * and the result is false. NULL, for want of memory, ends the connection, as the order of replies
 * would be lost. */
bool connection_send(Connection *connection, const char *reply);

/* Drops the rest of the input. The connection closes once its replies are out. */
void connection_end(Connection *connection);

/* The same, after a LimitExceeded with this message. */
void connection_refuse(Connection *connection, const char *message);

/* Facts that were read since then are recent enough for this client. */
uint64_t connection_not_before_usec(const Connection *connection);
