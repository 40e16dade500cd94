#include "daemon/server/peer.h"

#include <sys/socket.h>

int peer_read_credentials(int fd, Credentials *credentials) {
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
