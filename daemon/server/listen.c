/* The socket, where systemd does not hand one over. */
#include <libgen.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/text.h"
#include "daemon/server/server.h"
#include "proto/varlink.h"

static int clear_the_way(const char *path, Error *error) {
    struct stat status;
    if (lstat(path, &status) < 0)
        return 0;
    if (!S_ISSOCK(status.st_mode))
        return fail(error, EEXIST, "cannot listen on %s: it exists and is not a socket", path);
    AUTO_CLOSE int fd = varlink_connect(path);
    if (fd >= 0)
        return fail(error, EADDRINUSE, "cannot listen on %s: another daemon is listening there",
                    path);
    if (fd == -ECONNREFUSED)
        unlink(path);
    return 0;
}

int listen_on(const char *path, Error *error) {
    struct sockaddr_un address;
    if (varlink_address(path, &address) < 0)
        return fail(error, ENAMETOOLONG,
                    "cannot listen on %s: a socket's path must be under %zu bytes", path,
                    sizeof address.sun_path);
    char parent[sizeof address.sun_path];
    TEXT_SET(parent, path);
    directory_make(dirname(parent), 0755);
    int r = clear_the_way(path, error);
    if (r < 0)
        return r;

    /* Anyone may connect; each method checks the peer's credentials. */
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    mode_t mask = umask(0111);
    r = fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof address) < 0 ||
                listen(fd, SOMAXCONN) < 0
            ? -errno
            : 0;
    umask(mask);
    return r < 0 ? fail(error, r, "cannot listen on %s: %s", path, strerror(-r)) : take_fd(&fd);
}
