/* The listening socket: systemd's, or one that the daemon makes. */
#include <libgen.h>
#include <sys/socket.h>
#include <systemd/sd-daemon.h>

#include "base/files.h"
#include "base/text.h"
#include "daemon/server/server.h"
#include "proto/varlink.h"

/* Returns 0 if systemd passed no socket, and 1 if it did. */
static int take_from_systemd(Listener *ret, Error *error) {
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
        return 0;
    if (found < 0)
        return fail(error, EINVAL, "systemd passed no Unix stream socket named varlink");
    *ret = (Listener){.fd = found};
    return 1;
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

int listener_open(const char *path, Listener *ret, Error *error) {
    int r = take_from_systemd(ret, error);
    if (r != 0)
        return MIN(r, 0);

    struct sockaddr_un address;
    if (varlink_address(path, &address) < 0)
        return fail(error, ENAMETOOLONG,
                    "cannot listen on %s: a socket's path must be under %zu bytes", path,
                    sizeof address.sun_path);
    char parent[sizeof address.sun_path];
    TEXT_SET(parent, path);
    directory_make(dirname(parent), 0755);
    r = remove_dead_socket(path, error);
    if (r < 0)
        return r;

    int fd = bind_for_everyone(&address);
    if (fd < 0)
        return fail(error, fd, "cannot listen on %s: %s", path, strerror(-fd));
    *ret = (Listener){.fd = fd, .path = path};
    lstat(path, &ret->file);
    return 0;
}

void listener_close(Listener *listener) {
    /* While the socket is open, no other file can have its inode number. */
    struct stat present;
    if (listener->path && lstat(listener->path, &present) == 0 &&
        present.st_dev == listener->file.st_dev && present.st_ino == listener->file.st_ino)
        unlink(listener->path);
    close_indirect(&listener->fd);
}
