/* Answers as world-readable files, for containers and scripts that cannot use the socket. They are
 * written by a thread of their own, since their disk may stall. It replaces no file that the daemon
 * did not make. */
#pragma once

#include "daemon/common/thread.h"
#include "model/mount.h"

typedef struct Publication Publication;

typedef struct Publisher {
    Thread thread;
    struct event *caught_up; /* Made active whenever `behind` turns false. */
    struct event *patience;
    Publication *next;   /* It waits for the one that is being written. */
    uint64_t hash;       /* Of the latest publication. */
    bool behind;         /* A change has yet to reach the files, and is worth waiting for. */
    StringList failures; /* Of the last publication written. They are not logged again. */
} Publisher;

int publisher_start(Publisher *publisher, struct event *caught_up, Error *error);

/* Starts to bring the directory of NAME.json files and the metrics up to date, and takes what the
 * two lists hold. Either path may be NULL. Failures are logged. */
void publisher_update(Publisher *publisher, MountListing *mounts, HoldsReply *holds,
                      const char *directory, const char *metrics_file);
