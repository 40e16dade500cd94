/* Runs PostgreSQL's own programs on a throwaway cluster: initdb, the server, and psql as its
 * clients. They get nothing of this process but the folder, and they end when it does. */
#pragma once

#include <stdio.h>

#include "consumers/postgres/knobs.h"
#include "consumers/postgres/worker/folder.h"

/* The server in `bindir`; or if that is empty, the newest one in the usual places and on $PATH.
 * `ret_other_major` gets an older version that was passed over, or 0.
 * -ENOENT if there is none, with an error that says what to install. It runs none of the programs.
 * It does read them, so only workers call it. */
int postgres_find(const char *bindir, Program *ret, uint32_t *ret_other_major, Error *error);

typedef struct Child {
    pid_t pid;
    FILE *channel; /* A socket that is its input, its output and its errors. */
} Child;

typedef struct Cluster {
    const char *bindir;
    ClusterFolder folder;
    Child server;
    Child clients[MAX_RANKS];
    size_t n_clients;
} Cluster;

/* What the server is started for. */
typedef enum Duty {
    DUTY_LOAD,   /* New tables bypass the log. */
    DUTY_READ,   /* Nothing is flushed, so that it starts and stops quickly. */
    DUTY_COMMIT, /* As durable as a real server. */
} Duty;

/* Call cluster_done() whether this fails or not. */
int cluster_init(Cluster *cluster, const char *bindir, int directory_fd, Error *error);
void cluster_done(Cluster *cluster);

/* Starts the server and connects the clients. -ENOEXEC if the server refuses the setting. */
int cluster_start(Cluster *cluster, Duty duty, Setting setting, size_t n_clients, Error *error);
int cluster_stop(Cluster *cluster, Error *error);

/* Sends SQL, or the data of a COPY, and does not wait. */
int cluster_send(Cluster *cluster, size_t client, const char *text, Error *error);

/* Sends SQL, and waits for a row whose first column is 'ok'. Gives the other columns, with '|'
 * between them, unless `ret` is NULL. Any other output is an error. */
enum { ROW_SIZE = 512 };
int cluster_ask(Cluster *cluster, size_t client, const char *sql, char *ret, Error *error);

/* Waits for such a row of `n` numbers. */
int cluster_receive_numbers(Cluster *cluster, size_t client, double *ret, size_t n, Error *error);

/* Opens a file of the data directory for reading. Returns the descriptor. */
int cluster_open_file(const Cluster *cluster, const char *path);

/* Writes the cluster's files out, so that the kernel does not do so during a trial. Returns their
 * size in bytes. */
uint64_t cluster_write_back(const Cluster *cluster);
