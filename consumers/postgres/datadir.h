/* A user's cluster, as its files describe it. Nothing here connects to it or writes in it. This
 * reads files, so the daemon never calls it. */
#pragma once

#include "consumers/postgres/conf.h"

#define AUTO_CONF "postgresql.auto.conf"
#define OPTIONS_FILE "postmaster.opts"

typedef struct DataDir {
    char path[FOLDER_SIZE];
    uid_t owner;
    uint32_t major;
    char config_file[PATH_MAX];
    char last_bindir[PATH_MAX]; /* Of the server that ran there last. Empty if none has. */

    pid_t pid; /* From postmaster.pid, or 0 if no server seems to be running. */
    uint64_t started_at;

    Conf conf;            /* With the command line of a server that is running. */
    PgSettings inherited; /* The same, without postgresql.auto.conf. */
} DataDir;

/* -ENOENT if there is no cluster. */
int datadir_read(const char *path, DataDir *ret, Error *error);

/* The cluster's programs: those in `bindir`, unless that is empty. Its owner can write any folder
 * into postmaster.opts, so that one counts only if `runner`, who will run them, is the owner. */
int datadir_find_programs(const DataDir *data, const char *bindir, uid_t runner, Program *ret,
                          Error *error);

/* Replaces the values that were read from the files with those that postgres -C gives. */
int datadir_ask_server(DataDir *data, const Program *server, Error *error);

static inline bool origin_is(const Origin *origin, const char *file_name) {
    const char *slash = strrchr(origin->file, '/');
    return slash && streq(slash + 1, file_name);
}
