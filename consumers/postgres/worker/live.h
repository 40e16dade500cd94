/* The user's server, if it is running: its limits, and whether it is at work. */
#pragma once

#include "consumers/postgres/datadir.h"
#include "measure/runner/runner.h"

#define BUSY_REMEDY "; try again at a quiet time, or add --pg-if-busy run"

/* What the user's server has to start under. */
typedef struct ProcessLimits {
    uint64_t open_files, locked_bytes;
} ProcessLimits;

/* Those of the running server, or else those that systemd gives a service. */
ProcessLimits live_limits(pid_t pid);

/* The pid of the cluster's server, or 0 if it has none that this process can see. */
pid_t live_find(const DataDir *data);

/* Watches for a second. -EBUSY if the drive or the server is in use. `pid` may be 0. */
int live_check_quiet(Runner *runner, pid_t pid, Error *error);

/* The same, but it takes a moment only unless the server is at work just now. */
int live_check_still_quiet(Runner *runner, pid_t pid, Error *error);
