/* Runs PostgreSQL's own programs on a throwaway cluster: initdb, the server, and psql as its
 * clients. They get nothing of this process but the folder, and they end when it does. */
#pragma once

#include <stdio.h>

#include "consumers/postgres/worker/folder.h"
#include "consumers/postgres/worker/live.h"

typedef struct Child {
    pid_t pid;
    FILE *channel; /* A socket that is its input, its output and its errors. */
} Child;

typedef struct Cluster {
    const char *bindir;
    ClusterFolder folder;
    ProcessLimits limits; /* Of the server, as far as this process may grant them. */
    Child server;
    Child clients[MAX_RANKS];
    size_t n_clients;
} Cluster;

/* What the server is started for. */
typedef enum Duty {
    DUTY_LOAD,   /* New tables bypass the log. */
    DUTY_READ,   /* It has the given settings, and no others that a read would feel. */
    DUTY_CACHED, /* It keeps no room for other processes, so that each may pin more buffers. */
} Duty;

/* Runs initdb in the cluster's folder. */
int cluster_init(Cluster *cluster, Error *error);
void cluster_done(Cluster *cluster);

/* Starts the server and connects the clients. -ENOEXEC if the server refuses the setting. */
int cluster_start(Cluster *cluster, Duty duty, const PgSettings *settings, size_t n_clients,
                  Error *error);
int cluster_stop(Cluster *cluster, Error *error);

/* What a server with these settings would take. Call it while none is running. */
int cluster_shared_memory(const Cluster *cluster, const PgSettings *settings, uint64_t *ret_bytes,
                          Error *error);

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
