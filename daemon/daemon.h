/* The daemon's life: start-up, signals, systemd, and shutdown. */
#pragma once

#include "base/error.h"

#define DEFAULT_STATE_DIRECTORY "/var/lib/aiotune"
#define DEFAULT_CONFIG "/etc/aiotune/aiotune.conf"

/* The paths are absolute. */
typedef struct DaemonOptions {
    const char *socket, *state_directory, *config;
    uint64_t exit_idle_usec; /* 0: never. */
} DaemonOptions;

/* Reads the configuration as a start would, and logs its warnings. */
int daemon_check_config(const DaemonOptions *options, Error *error);

/* Returns when it is told to stop. */
int daemon_run(const DaemonOptions *options, Error *error);
