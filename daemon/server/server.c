#include "daemon/server/server.h"

#include <libgen.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <systemd/sd-daemon.h>

#include "base/files.h"
#include "daemon/common/log.h"
#include "daemon/server/methods.h"
#include "daemon/server/replies.h"

/* Returns the socket, or -ENOENT if systemd passed none. */
static int take_from_systemd(Error *error) {
    AUTO_FREE char **names = NULL;
    int n = sd_listen_fds_with_names(true, &names);
    int found = -1;
    for (int i = 0; i < n; i++) {
        int fd = SD_LISTEN_FDS_START + i;
        if ((n == 1 || streq(names[i], "varlink")) &&
            sd_is_socket(fd, AF_UNIX, SOCK_STREAM, true) > 0)
            found = fd;
        free(names[i]);
    }
    if (n <= 0)
        return -ENOENT;
    if (found < 0)
        return fail(error, EINVAL, "systemd passed no Unix stream socket named varlink");
    return found;
}

/* A daemon that was killed leaves its socket behind. */
static int remove_dead_socket(const char *path, Error *error) {
    struct stat status;
    if (lstat(path, &status) < 0)
        return 0;
    if (!S_ISSOCK(status.st_mode))
        return fail(error, EEXIST, "cannot listen on %s: it exists and is not a socket", path);
    AUTO_CLOSE int fd = varlink_connect(path);
    if (fd >= 0)
        return fail(error, EADDRINUSE, "cannot listen on %s: another daemon is listening there",
                    path);
    if (status.st_uid != geteuid())
        return fail(error, EEXIST,
                    "cannot listen on %s: it is a socket of uid %u; remove it if it is not needed",
                    path, status.st_uid);
    if (fd == -ECONNREFUSED)
        unlink(path);
    return 0;
}

/* Anyone may connect; each method checks the peer's credentials. */
static int bind_for_everyone(const struct sockaddr_un *address) {
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -errno;
    mode_t mask = umask(0111);
    int r = bind(fd, (const struct sockaddr *)address, sizeof *address);
    umask(mask);
    if (r < 0 || listen(fd, SOMAXCONN) < 0)
        return -errno;
    return take_fd(&fd);
}

static int listen_at(Server *server, const char *path, Error *error) {
    struct sockaddr_un address;
    if (varlink_address(path, &address) < 0)
        return fail(error, ENAMETOOLONG,
                    "cannot listen on %s: a socket's path must be under %zu bytes", path,
                    sizeof address.sun_path);
    char parent[sizeof address.sun_path];
    TEXT_SET(parent, path);
    directory_make(dirname(parent), 0755);
    int r = remove_dead_socket(path, error);
    if (r < 0)
        return r;

    int fd = bind_for_everyone(&address);
    if (fd < 0)
        return fail(error, fd, "cannot listen on %s: %s", path, strerror(-fd));
    server->path = path;
    lstat(path, &server->file);
    return fd;
}

/* Descriptors that clients other than root cannot use up. */
enum { RESERVED_FDS = 128 };

/* A flood of connections keeps the kernel's backlog full, and a newcomer waits behind all of it.
 * So it is emptied in large batches, each of which takes a few milliseconds. */
enum { ACCEPTS_AT_A_TIME = 1024 };

/* Even after a failure, the credentials are the caller's to clear. */
static int read_credentials(int fd, Credentials *credentials) {
    struct ucred peer;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) < 0)
        return -errno;
    *credentials = (Credentials){.uid = peer.uid, .gid = peer.gid};

    /* The first call tells the size. If the kernel cannot tell, the caller has fewer rights. */
    socklen_t size = 0;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, NULL, &size) == 0 || errno != ERANGE)
        return 0;
    credentials->groups.items = malloc(size);
    if (!credentials->groups.items)
        return -ENOMEM;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, credentials->groups.items, &size) < 0)
        return -errno;
    credentials->groups.n = size / sizeof(gid_t);
    return 0;
}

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
    int r = read_credentials(fd, &peer);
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
    FOR_EACH_LINKED(connection, &server->connections.all)
        if (connection->call)
            call_hear_of_store(connection->call, write, result, error);
}

int server_start(Server *server, Service *service, const char *path, Error *error) {
    server->fd = take_from_systemd(error);
    if (server->fd == -ENOENT)
        server->fd = listen_at(server, path, error);
    if (server->fd < 0)
        return server->fd;
    CallHandlers handlers = {.begin = dispatch_request, .resume = call_resume, .free = call_free};
    evutil_make_socket_nonblocking(server->fd);
    server->acceptable = must_watch(service->base, server->fd, EV_READ, on_acceptable, server);
    server->pause = must_make_timer(service->base, on_pause_over, server);
    service->store.listener = on_store_task_ended;
    service->store.listener_data = server;
    return connections_init(&server->connections, service, handlers, error);
}

void server_stop(Server *server) {
    connections_close_all(&server->connections);
    /* While the socket is open, no other file can have its inode number. */
    struct stat present;
    if (server->path && lstat(server->path, &present) == 0 &&
        present.st_dev == server->file.st_dev && present.st_ino == server->file.st_ino)
        unlink(server->path);
    close_indirect(&server->fd);
}

void server_wake(Server *server) {
    FOR_EACH_LINKED(connection, &server->connections.all)
        if (connection->call)
            connection_wake(connection);
}
