/* The folder of a throwaway PostgreSQL cluster, which is the one scratch space that has a name.
 *
 *     pgsql_tmp.aiotune.UID/     belongs to whoever made it, and is closed to all others
 *         marker                 proves that aiotune made it, and carries the lock
 *         cluster/               belongs to the account that the server runs as
 *
 * Every process that uses the folder inherits the lock. A janitor process waits for that lock, so
 * it removes the folder as soon as the last of them has gone, however they ended. */
#pragma once

#include "base/error.h"

typedef struct ClusterFolder {
    int cluster_fd, lock_fd;
    pid_t janitor;
} ClusterFolder;

#define CLUSTER_FOLDER_NONE ((ClusterFolder){.cluster_fd = -1, .lock_fd = -1})

/* Makes the folder, and then turns this process into its saved user id for good. For root, that is
 * an unprivileged account, and for anyone else it is no change. */
int cluster_folder_make(int directory_fd, ClusterFolder *ret, Error *error);

/* Returns when the folder is gone. Call it once the programs in it have been told to stop. */
void cluster_folder_done(ClusterFolder *folder);

/* Removes this user's folder, if there is one that no process uses and that is provably ours.
 * It may change the user id for a moment, which resets the parent-death signal. */
void cluster_folder_tidy(int directory_fd);
