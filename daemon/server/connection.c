#include "daemon/server/connection.h"

#include <poll.h>
#include <sys/socket.h>

#include "base/files.h"
#include "base/units.h"

/* After this many pipelined calls, other clients get their turn. */
enum { CALLS_AT_A_TIME = 16 };

/* Pollers share a reading of the facts for this long. A new connection always gets a new one. */
#define FACTS_LAST_USEC (200 * MSEC)

json_object *complaint_reply(int code, const char *message) {
    return varlink_reply(
        varlink_error_name(code),
        code == -EPERM ? json_object_new_object()
                       : schema_encode(&ErrorMessage_schema, &(ErrorMessage){(char *)message}),
        false);
}

static void stop_reading(Connection *connection) {
    connection->ended = true;
    evbuffer_drain(connection->input, evbuffer_get_length(connection->input));
}

static void send_text(Connection *connection, const char *text) {
    if (!connection->deaf &&
        (!text || evbuffer_add(connection->output, text, strlen(text) + 1) < 0)) {
        connection->deaf = true;
        stop_reading(connection);
    }
}

void connection_send(Connection *connection, json_object *message) {
    send_text(connection, message ? json_compact(message) : NULL);
}

uint64_t connection_not_before_usec(const Connection *connection) {
    return MAX(connection->opened_usec, less_by(now_usec(), FACTS_LAST_USEC));
}

static uint64_t revision(const Service *service) {
    return service->registry->revision + store_revision(service->store);
}

void connection_remember(Connection *connection, json_object *reply) {
    const char *text = reply && connection->request ? json_compact(reply) : NULL;
    if (text)
        memo_keep(&connection->server->memo, connection->request, text,
                  revision(connection->service));
}

static void refuse(Connection *connection, const char *limit) {
    AUTO_JSON json_object *reply = complaint_reply(-EDQUOT, limit);
    connection_send(connection, reply);
    stop_reading(connection);
}

/* Returns false if there is no whole message. */
static bool take_message(Connection *connection) {
    const Limits *limits = &connection->service->config.limits;
    size_t length = 0;
    AUTO_FREE char *text = evbuffer_readln(connection->input, &length, EVBUFFER_EOL_NUL);
    if ((text ? length : evbuffer_get_length(connection->input)) > limits->request_size) {
        refuse(connection, PATH("the request is larger than the limit of %s (request_size)",
                                SIZE_TEXT(limits->request_size)));
        return false;
    }
    if (!text)
        return false;

    const char *known = memo_find(&connection->server->memo, text, revision(connection->service),
                                  connection_not_before_usec(connection));
    if (known) {
        send_text(connection, known);
        return true;
    }

    AUTO_JSON json_object *message = NULL;
    Envelope envelope;
    Error error;
    int r = json_parse(text, length, (int)limits->request_depth, &message, &error);
    connection->request = text;
    if (r == -ELOOP)
        refuse(connection, PATH("the request is %s (request_depth)", error.message));
    else if (r < 0 || varlink_read_call(message, &envelope) < 0)
        stop_reading(connection);
    else
        call_begin(connection, &envelope);
    connection->request = NULL;
    return true;
}

static bool has_room(const Connection *connection) {
    return evbuffer_get_length(connection->output) <
           connection->service->config.limits.unread_replies;
}

static void flush(Connection *connection) {
    while (!connection->deaf && evbuffer_get_length(connection->output) > 0) {
        if (evbuffer_write(connection->output, connection->fd) > 0)
            continue;
        if (errno == EAGAIN || errno == EINTR)
            return;
        connection->deaf = true;
    }
    evbuffer_drain(connection->output, evbuffer_get_length(connection->output));
}

static void want(struct event *event, bool wanted) {
    if (wanted)
        event_add(event, NULL);
    else
        event_del(event);
}

/* Does all that can be done now. May free the connection. */
static void advance(Connection *connection, bool resumed) {
    flush(connection);
    if (connection->call && resumed && has_room(connection))
        call_continue(connection->call);
    /* A stream that nobody hears is over. Any other call still takes effect. */
    if (connection->call && connection->deaf && call_is_streaming(connection->call))
        call_free(connection->call);

    bool more = true;
    for (unsigned n = 0; more && n < CALLS_AT_A_TIME && !connection->call && has_room(connection);
         n++)
        more = take_message(connection);
    flush(connection);
    if (connection->call ? connection->deaf && !resumed : more && has_room(connection))
        connection_wake(connection);

    bool unsent = evbuffer_get_length(connection->output) > 0;
    if (connection->ended && !connection->call && !more && !unsent) {
        connection_free(connection);
        return;
    }
    want(connection->writable, unsent);
    want(connection->readable, !connection->ended && has_room(connection) &&
                                   evbuffer_get_length(connection->input) <=
                                       connection->service->config.limits.request_size);
}

static void on_readable(evutil_socket_t fd, short what, void *userdata) {
    (void)what;
    Connection *connection = userdata;
    char data[16 * KIB];
    ssize_t got = read(fd, data, sizeof data);
    if (got > 0 && evbuffer_add(connection->input, data, (size_t)got) < 0) {
        stop_reading(connection);
    } else if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR)) {
        /* socat shuts down its writing half, and still listens. */
        struct pollfd state = {.fd = fd};
        connection->ended = true;
        connection->deaf |= poll(&state, 1, 0) > 0;
    }
    advance(connection, false);
}

static void on_resume(evutil_socket_t fd, short what, void *userdata) {
    (void)fd, (void)what;
    advance(userdata, true);
}

static int read_credentials(int fd, Credentials *ret) {
    struct ucred peer;
    socklen_t size = 0;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) < 0)
        return -errno;
    *ret = (Credentials){.uid = peer.uid, .gid = peer.gid};
    /* The first call tells the size. A kernel that cannot tell leaves the caller with fewer rights.
     */
    if (getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, NULL, &size) == 0 || errno != ERANGE)
        return 0;
    if (!(ret->groups.items = malloc(size)))
        return -ENOMEM;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, ret->groups.items, &size) < 0)
        return -errno;
    ret->groups.n = size / sizeof(gid_t);
    return 0;
}

int connection_new(Server *server, int fd) {
    struct event_base *base = server->service->base;
    Connection *connection = calloc(1, sizeof *connection);
    if (!connection)
        return -ENOMEM;
    *connection = (Connection){
        .server = server,
        .service = server->service,
        .fd = -1,
        .opened_usec = now_usec(),
        .readable = event_new(base, fd, EV_READ | EV_PERSIST, on_readable, connection),
        .writable = event_new(base, fd, EV_WRITE | EV_PERSIST, on_resume, connection),
        .resume = evtimer_new(base, on_resume, connection),
        .input = evbuffer_new(),
        .output = evbuffer_new(),
    };
    TAILQ_INSERT_TAIL(&server->connections, connection, link);
    server->n_connections++;
    if (!connection->readable || !connection->writable || !connection->resume ||
        !connection->input || !connection->output || read_credentials(fd, &connection->peer) < 0 ||
        event_add(connection->readable, NULL) < 0) {
        connection_free(connection);
        return -ENOMEM;
    }
    connection->fd = fd;
    return 0;
}

void connection_free(Connection *connection) {
    TAILQ_REMOVE(&connection->server->connections, connection, link);
    connection->server->n_connections--;
    event_active(connection->service->connection_closed, 0, 0);
    call_free(connection->call);
    event_release(connection->readable);
    event_release(connection->writable);
    event_release(connection->resume);
    if (connection->input)
        evbuffer_free(connection->input);
    if (connection->output)
        evbuffer_free(connection->output);
    close_indirect(&connection->fd);
    Credentials_clear(&connection->peer);
    free(connection);
}
