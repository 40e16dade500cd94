#include "daemon/server/server.h"

#include <sys/resource.h>
#include <sys/socket.h>

#include "daemon/common/log.h"
#include "daemon/server/call.h"
#include "daemon/server/dispatch.h"
#include "daemon/server/peer.h"
#include "daemon/server/replies.h"

/* Descriptors that clients other than root cannot use up. */
enum { RESERVED_FDS = 128 };

/* A flood of connections keeps the kernel's backlog full, and a newcomer waits behind all of it.
 * So it is emptied in large batches, each of which takes a few milliseconds. */
enum { ACCEPTS_AT_A_TIME = 1024 };

struct Server {
    Connections connections;
    struct event *acceptable, *pause;
    Memo memo;
};

static int check_limits(const Connections *connections, uid_t uid, Error *error) {
    const Limits *limits = &connections->service->config.limits;
    if (uid == 0)
        return 0;

    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0 &&
        (rlim_t)connections->n + RESERVED_FDS >= files.rlim_cur)
        return fail(error, EDQUOT,
                    "the daemon has %u connections, which is its limit on open files",
                    connections->n);
    if (connections->n >= limits->connections)
        return fail(error, EDQUOT,
                    "the daemon has %u connections, which is the limit (connections)",
                    connections->n);
    const User *user = users_find(&connections->users, uid);
    if (user && user->n_connections >= limits->connections_per_user)
        return fail(error, EDQUOT,
                    "uid %u has %u connections, which is the limit (connections_per_user)", uid,
                    user->n_connections);
    return 0;
}

static int accept_one(Server *server, int listen_fd) {
    AUTO_CLOSE int fd = accept4(listen_fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0)
        return -errno;

    Error error;
    SCOPED(Credentials) peer = {0};
    int r = peer_read_credentials(fd, &peer);
    if (r < 0)
        error_format(&error, "cannot tell who is calling: %s", strerror(-r));
    else
        r = check_limits(&server->connections, peer.uid, &error);
    if (r < 0) {
        AUTO_FREE char *refusal = reply_error(r, error.message);
        if (refusal)
            send(fd, refusal, strlen(refusal) + 1, MSG_NOSIGNAL);
    } else if (connections_add(&server->connections, fd, &peer) == 0) {
        take_fd(&fd);
    }
    return 0;
}

static void on_acceptable(evutil_socket_t listen_fd, short what, void *userdata) {
    (void)what;
    Server *server = userdata;
    int r = 0;
    for (unsigned i = 0; r == 0 && i < ACCEPTS_AT_A_TIME; i++)
        r = accept_one(server, listen_fd);
    if (r == 0 || r == -EAGAIN || r == -EINTR || r == -ECONNABORTED)
        return;
    /* The socket stays readable, so without a pause this would spin. */
    log_line(LOG_WARNING, "cannot accept a connection: %s", strerror(-r));
    event_del(server->acceptable);
    timer_arm(server->pause, SEC);
}

static void on_pause_over(evutil_socket_t fd, short what, void *userdata) {
    (void)fd, (void)what;
    Server *server = userdata;
    event_add(server->acceptable, NULL);
}

static void on_store_task_ended(void *userdata, uint64_t write, int result, const Error *error) {
    Server *server = userdata;
    Connection *connection;
    TAILQ_FOREACH(connection, &server->connections.all, link)
        if (connection->call)
            call_hear_of_store(connection->call, write, result, error);
}

DEFINE_CLEANUP(Server *, server_free)

int server_new(Service *service, int listen_fd, Server **ret, Error *error) {
    CLEANUP(server_freep) Server *server = calloc(1, sizeof *server);
    if (!server)
        return fail_memory(error);
    int r =
        connections_init(&server->connections, service, dispatch_handlers(&server->memo), error);
    if (r < 0)
        return r;
    evutil_make_socket_nonblocking(listen_fd);
    server->acceptable =
        event_new(service->base, listen_fd, EV_READ | EV_PERSIST, on_acceptable, server);
    server->pause = evtimer_new(service->base, on_pause_over, server);
    if (!server->acceptable || !server->pause || event_add(server->acceptable, NULL) < 0)
        return fail_memory(error);
    service->store->listener = on_store_task_ended;
    service->store->listener_data = server;
    *ret = TAKE(server);
    return 0;
}

void server_free(Server *server) {
    if (!server)
        return;
    server->connections.service->store->listener = NULL;
    connections_done(&server->connections);
    event_release(server->acceptable);
    event_release(server->pause);
    memo_done(&server->memo);
    free(server);
}

void server_wake(Server *server) {
    Connection *connection;
    TAILQ_FOREACH(connection, &server->connections.all, link)
        if (connection->call)
            connection_wake(connection);
}

uint32_t server_count_connections(const Server *server) {
    return server->connections.n;
}
