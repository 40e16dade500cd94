#include "daemon/server/connection.h"

#include <poll.h>
#include <sys/epoll.h>

#include "base/units.h"
#include "daemon/server/replies.h"

/* Turns are taken for this long, and then the loop looks for new clients and for workers' news. */
#define TURNS_USEC (2 * MSEC)

/* Pollers share a reading of the facts for this long. A new connection always gets a new one. */
#define FACTS_LAST_USEC (200 * MSEC)

enum {
    /* libevent frees a block of a buffer only when all of it is drained. Bytes are added in pieces
     * that fit a page with the block's header, so that a few bytes never hold on to many. */
    PIECE_BYTES = 4000,
    /* What a user with no memory to spare still gets through: any everyday request, and a reply
     * that a writable socket takes whole. */
    SHORT_REQUEST_BYTES = 2000,
    SHORT_REPLY_BYTES = 128 * 1024,
};

static const Limits *limits_of(const Connection *connection) {
    return &connection->connections->service->config.limits;
}

static uint64_t spare_memory(const Connection *connection) {
    return users_spare_memory(&connection->connections->users, connection->user,
                              limits_of(connection)->client_memory);
}

static void charge_memory(Connection *connection) {
    uint64_t bytes = evbuffer_get_length(connection->input) +
                     evbuffer_get_length(connection->output) + connection->partial_reply_bytes +
                     (connection->call ? connection->request_bytes : 0);
    users_charge_memory(&connection->connections->users, connection->user,
                        &connection->memory_charge, bytes);
}

static int fail_no_memory(const Connection *connection, const char *what, Error *error) {
    return fail(error, EDQUOT,
                "the %s does not fit in uid %u's share of %s (client_memory); ask for less at "
                "once, or read the replies on other connections",
                what, connection->peer.uid, SIZE_TEXT(limits_of(connection)->client_memory));
}

int connection_keep_partial_reply(Connection *connection, size_t bytes, Error *error) {
    connection->partial_reply_bytes = bytes;
    charge_memory(connection);
    return spare_memory(connection) > 0 ? 0 : fail_no_memory(connection, "reply", error);
}

static void empty_buffer(struct evbuffer *buffer) {
    evbuffer_drain(buffer, evbuffer_get_length(buffer));
}

void connection_end(Connection *connection) {
    connection->input_ended = true;
    connection->n_requests = 0;
    empty_buffer(connection->input);
}

static int add_in_pieces(struct evbuffer *buffer, const char *text) {
    size_t size = strlen(text) + 1;
    for (size_t done = 0; done < size; done += PIECE_BYTES)
        if (evbuffer_add(buffer, text + done, MIN(size - done, PIECE_BYTES)) < 0)
            return -ENOMEM;
    return 0;
}

bool connection_send(Connection *connection, const char *reply) {
    bool fits = !reply || strlen(reply) <= MAX(spare_memory(connection), SHORT_REPLY_BYTES);
    AUTO_FREE char *refusal = NULL;
    if (!fits) {
        Error error;
        refusal = reply_error(fail_no_memory(connection, "reply", &error), error.message);
        reply = refusal;
    }
    if (!connection->gone && (!reply || add_in_pieces(connection->output, reply) < 0)) {
        connection->gone = true;
        connection_end(connection);
    }
    return fits;
}

void connection_refuse(Connection *connection, const char *message) {
    AUTO_FREE char *reply = reply_error(-EDQUOT, message);
    connection_send(connection, reply);
    connection_end(connection);
}

uint64_t connection_not_before_usec(const Connection *connection) {
    return MAX(connection->opened_usec, less_by(now_usec(), FACTS_LAST_USEC));
}

static void flush(Connection *connection) {
    while (!connection->gone && evbuffer_get_length(connection->output) > 0) {
        if (evbuffer_write(connection->output, connection->fd) > 0)
            continue;
        if (errno == EAGAIN || errno == EINTR)
            return;
        connection->gone = true;
    }
    empty_buffer(connection->output);
}

/* How many more bytes may be read now. */
static size_t input_room(const Connection *connection) {
    uint64_t most = limits_of(connection)->request_size + 1;
    if (spare_memory(connection) == 0)
        most = MIN(most, SHORT_REQUEST_BYTES);
    return less_by(most, evbuffer_get_length(connection->input));
}

static bool has_room_for_reply(const Connection *connection) {
    size_t unsent = evbuffer_get_length(connection->output);
    /* A reply that is half made holds its memory already. */
    if (connection->gone || connection->partial_reply_bytes > 0)
        return true;
    if (spare_memory(connection) > 0)
        return unsent < limits_of(connection)->unread_replies;
    struct pollfd socket = {.fd = connection->fd, .events = POLLOUT};
    return unsent == 0 && poll(&socket, 1, 0) > 0;
}

static bool has_work(const Connection *connection) {
    if (connection->call)
        return connection->woken;
    return connection->n_requests > 0 || (!connection->input_ended && input_room(connection) == 0);
}

static void set_ready(Connection *connection, bool ready) {
    if (ready && !connection->ready)
        TAILQ_INSERT_TAIL(&connection->user->ready, connection, ready_link);
    if (!ready && connection->ready)
        TAILQ_REMOVE(&connection->user->ready, connection, ready_link);
    connection->ready = ready;
}

/* Has the turns start in this pass of the loop, unless they have just made way for the next. */
static void ask_for_turn(Connection *connection) {
    struct event *turns = connection->connections->turns;
    set_ready(connection, true);
    if (!evtimer_pending(turns, NULL))
        event_active(turns, EV_TIMEOUT, 0);
}

void connection_wake(Connection *connection) {
    connection->woken = true;
    ask_for_turn(connection);
}

void connection_served(Connection *connection, uint64_t usec) {
    user_charge_time(connection->user, usec);
    charge_memory(connection);
    ask_for_turn(connection);
}

/* A client that has shut down its writing half, as socat does, still listens. Only a hang-up tells
 * that it has left, and libevent cannot wait for that alone. epoll always reports it. */
static void watch_for_hangup(Connection *connection) {
    if (connection->in_hangups)
        return;
    struct epoll_event event = {.events = EPOLLONESHOT, .data.ptr = connection};
    int set = connection->connections->hangups_fd;
    connection->in_hangups = epoll_ctl(set, EPOLL_CTL_ADD, connection->fd, &event) == 0;
}

static void set_pending(struct event *event, bool pending) {
    if (pending)
        event_add(event, NULL);
    else
        event_del(event);
}

static void connection_free(Connection *connection) {
    Connections *connections = connection->connections;
    if (connection->call)
        connections->handlers.free(connection->call);
    if (connection->user) {
        set_ready(connection, false);
        users_charge_memory(&connections->users, connection->user, &connection->memory_charge, 0);
        connection->user->n_connections--;
    }
    if (connection->in_hangups)
        epoll_ctl(connections->hangups_fd, EPOLL_CTL_DEL, connection->fd, NULL);
    TAILQ_REMOVE(&connections->all, connection, link);
    connections->n--;
    event_active(connections->service->connection_closed, 0, 0);

    event_release(connection->readable);
    event_release(connection->writable);
    event_release(connection->alarm);
    if (connection->input)
        evbuffer_free(connection->input);
    if (connection->output)
        evbuffer_free(connection->output);
    close_indirect(&connection->fd);
    Credentials_clear(&connection->peer);
    free(connection);
}

/* Sends what it can, and decides what the connection waits for next. May free it. */
static void settle(Connection *connection) {
    bool was_gone = connection->gone;
    flush(connection);
    charge_memory(connection);
    if (connection->gone && !was_gone)
        connection->woken = true;

    bool unsent = evbuffer_get_length(connection->output) > 0;
    bool work = has_work(connection);
    if (connection->input_ended && !connection->call && !work && !unsent) {
        connection_free(connection);
        return;
    }
    bool blocked = work && !has_room_for_reply(connection);
    if (work && !blocked)
        ask_for_turn(connection);
    set_pending(connection->writable, unsent || blocked);

    bool reading = !connection->input_ended && input_room(connection) > 0;
    set_pending(connection->readable, reading);
    if (!reading)
        watch_for_hangup(connection);
}

static void refuse_long_request(Connection *connection) {
    uint64_t limit = limits_of(connection)->request_size;
    Error error;
    if (evbuffer_get_length(connection->input) > limit)
        error_format(&error, "the request is larger than the limit of %s (request_size)",
                     SIZE_TEXT(limit));
    else
        fail_no_memory(connection, "request", &error);
    connection_refuse(connection, error.message);
}

static void take_turn(Connection *connection) {
    const CallHandlers *handlers = &connection->connections->handlers;
    connection->woken = false;
    if (connection->call) {
        handlers->resume(connection->call);
        return;
    }
    if (connection->n_requests == 0) {
        refuse_long_request(connection);
        return;
    }

    size_t length = 0;
    AUTO_FREE char *request = evbuffer_readln(connection->input, &length, EVBUFFER_EOL_NUL);
    if (!request) {
        connection_end(connection);
        return;
    }
    connection->n_requests--;
    connection->request_bytes = length;
    handlers->begin(connection, request, length);
}

static void on_turns(evutil_socket_t fd, short what, void *userdata) {
    (void)fd, (void)what;
    Connections *connections = userdata;
    uint64_t end_usec = now_usec() + TURNS_USEC;
    for (User *user = users_next(&connections->users); user;
         user = users_next(&connections->users)) {
        uint64_t start_usec = now_usec();
        if (start_usec >= end_usec) {
            /* Unlike an active event, a timer runs only after the loop has polled. */
            event_del(connections->turns);
            timer_arm(connections->turns, 0);
            return;
        }
        Connection *connection = TAILQ_FIRST(&user->ready);
        set_ready(connection, false);
        if (has_work(connection) && has_room_for_reply(connection))
            take_turn(connection);
        user_charge_time(user, now_usec() - start_usec);
        settle(connection);
    }
    event_del(connections->turns);
}

static void read_input(Connection *connection) {
    char data[PIECE_BYTES];
    size_t room = MIN(input_room(connection), sizeof data);
    if (room == 0)
        return;
    ssize_t got = read(connection->fd, data, room);
    if (got < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (got <= 0) {
        connection->input_ended = true;
        return;
    }
    if (evbuffer_add(connection->input, data, (size_t)got) < 0) {
        connection_end(connection);
        return;
    }
    for (ssize_t i = 0; i < got; i++)
        connection->n_requests += data[i] == '\0';
}

static void on_socket(evutil_socket_t fd, short what, void *userdata) {
    (void)fd;
    Connection *connection = userdata;
    /* More input can wait for the turn that is due. Else a flood would be read at others' cost. */
    if ((what & EV_READ) && connection->ready) {
        event_del(connection->readable);
        return;
    }
    if (what & EV_READ)
        read_input(connection);
    settle(connection);
}

static void on_alarm(evutil_socket_t fd, short what, void *userdata) {
    (void)fd, (void)what;
    connection_wake(userdata);
}

static void on_hangup(evutil_socket_t fd, short what, void *userdata) {
    (void)what, (void)userdata;
    struct epoll_event event;
    while (epoll_wait(fd, &event, 1, 0) == 1) {
        Connection *connection = event.data.ptr;
        connection->gone = true;
        connection_wake(connection);
    }
}

DEFINE_CLEANUP(Connection *, connection_free)

int connections_add(Connections *connections, int fd, Credentials *peer) {
    struct event_base *base = connections->service->base;
    CLEANUP(connection_freep) Connection *connection = malloc(sizeof *connection);
    if (!connection)
        return -ENOMEM;
    *connection = (Connection){
        .connections = connections,
        .fd = -1,
        .opened_usec = now_usec(),
        .readable = event_new(base, fd, EV_READ | EV_PERSIST, on_socket, connection),
        .writable = event_new(base, fd, EV_WRITE | EV_PERSIST, on_socket, connection),
        .alarm = evtimer_new(base, on_alarm, connection),
        .input = evbuffer_new(),
        .output = evbuffer_new(),
    };
    TAILQ_INSERT_TAIL(&connections->all, connection, link);
    connections->n++;
    if (!connection->readable || !connection->writable || !connection->alarm ||
        !connection->input || !connection->output)
        return -ENOMEM;
    connection->peer = TAKE_STRUCT(*peer);
    connection->user = users_join(&connections->users, connection->peer.uid);
    if (!connection->user || event_add(connection->readable, NULL) < 0)
        return -ENOMEM;
    connection->fd = fd;
    TAKE(connection);
    return 0;
}

int connections_init(Connections *connections, Service *service, CallHandlers handlers,
                     Error *error) {
    *connections = (Connections){.service = service, .handlers = handlers};
    TAILQ_INIT(&connections->all);
    TAILQ_INIT(&connections->users.all);
    connections->hangups_fd = epoll_create1(EPOLL_CLOEXEC);
    if (connections->hangups_fd < 0)
        return fail(error, errno, "cannot watch for clients that leave: %s", strerror(errno));
    must_watch(service->base, connections->hangups_fd, EV_READ, on_hangup, NULL);
    connections->turns = must_make_timer(service->base, on_turns, connections);
    return 0;
}

void connections_close_all(Connections *connections) {
    FOR_EACH_LINKED(connection, &connections->all)
        connection_free(connection);
}

pid_t connection_peer_pid(const Connection *connection) {
    struct ucred peer = {0};
    getsockopt(connection->fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    return peer.pid;
}
