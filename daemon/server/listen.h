/* The listening socket: systemd's, or one that the daemon makes. */
#pragma once

#include <sys/stat.h>

#include "base/error.h"

typedef struct Listener {
    int fd;
    const char *path; /* Borrowed. NULL unless the daemon made the socket's file. */
    struct stat file;
} Listener;

/* Takes the socket that systemd passed. With none, binds `path`, in place of a socket of the same
 * user's that nobody listens on. */
int listener_open(const char *path, Listener *ret, Error *error);

/* Removes the socket's file, if it is still the one that was made. */
void listener_close(Listener *listener);
