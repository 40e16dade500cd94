/* Accepting connections, within the limits. */
#include <sys/resource.h>
#include <sys/socket.h>

#include "daemon/common/log.h"
#include "daemon/server/connection.h"

/* Descriptors that clients other than root cannot use up. */
enum { RESERVED_FDS = 128 };

static int check_limits(const Server *server, int fd, Error *error) {
    const Limits *limits = &server->service->config.limits;
    struct ucred peer;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) < 0)
        return fail(error, errno, "cannot tell who is calling");
    if (peer.uid == 0)
        return 0;

    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0 &&
        (rlim_t)server->n_connections + RESERVED_FDS >= files.rlim_cur)
        return fail(error, EDQUOT,
                    "the daemon has %u connections, which is its limit on open files",
                    server->n_connections);
    if (server->n_connections >= limits->connections)
        return fail(error, EDQUOT,
                    "the daemon has %u connections, which is the limit (connections)",
                    server->n_connections);
    uint64_t own = 0;
    const Connection *connection;
    TAILQ_FOREACH(connection, &server->connections, link)
        own += connection->peer.uid == peer.uid;
    if (own >= limits->connections_per_user)
        return fail(error, EDQUOT,
                    "uid %u has %ju connections, which is the limit (connections_per_user)",
                    peer.uid, (uintmax_t)own);
    return 0;
}

static void on_acceptable(evutil_socket_t listen_fd, short what, void *userdata) {
    (void)what;
    Server *server = userdata;
    AUTO_CLOSE int fd = accept4(listen_fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0) {
        if (errno == EAGAIN || errno == EINTR || errno == ECONNABORTED)
            return;
        /* The socket stays readable, so without a pause this would spin. */
        log_line(LOG_WARNING, "cannot accept a connection: %s", strerror(errno));
        event_del(server->acceptable);
        timer_arm(server->pause, SEC);
        return;
    }

    Error error;
    int r = check_limits(server, fd, &error);
    if (r < 0) {
        AUTO_JSON json_object *refusal = complaint_reply(r, error.message);
        varlink_send(fd, refusal);
    } else if (connection_new(server, fd) == 0) {
        take_fd(&fd);
    }
}

static void on_pause_over(evutil_socket_t fd, short what, void *userdata) {
    (void)fd, (void)what;
    event_add(((Server *)userdata)->acceptable, NULL);
}

DEFINE_CLEANUP(Server *, server_free)

int server_new(Service *service, int listen_fd, Server **ret, Error *error) {
    CLEANUP(server_freep) Server *server = calloc(1, sizeof *server);
    if (!server)
        return fail_memory(error);
    server->service = service;
    TAILQ_INIT(&server->connections);
    evutil_make_socket_nonblocking(listen_fd);
    server->acceptable =
        event_new(service->base, listen_fd, EV_READ | EV_PERSIST, on_acceptable, server);
    server->pause = evtimer_new(service->base, on_pause_over, server);
    if (!server->acceptable || !server->pause || event_add(server->acceptable, NULL) < 0)
        return fail_memory(error);
    *ret = TAKE(server);
    return 0;
}

void server_free(Server *server) {
    if (!server)
        return;
    while (!TAILQ_EMPTY(&server->connections))
        connection_free(TAILQ_FIRST(&server->connections));
    event_release(server->acceptable);
    event_release(server->pause);
    memo_done(&server->memo);
    free(server);
}

void server_wake(Server *server) {
    Connection *connection;
    TAILQ_FOREACH(connection, &server->connections, link)
        if (connection->call)
            connection_wake(connection);
}

uint32_t server_connections(const Server *server) {
    return server->n_connections;
}
