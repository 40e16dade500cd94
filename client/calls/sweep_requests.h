/* What the command line of tunectl sweep comes to. */
#pragma once

#include "client/calls/subject.h"
#include "client/cli/command.h"

/* One set of options, with the files that they name. */
typedef struct SweepOptions {
    bool is_read;
    Subject subject;
    SweepFile file;
    SweepRequest request; /* It borrows from the two above, and has no paths yet. */
} SweepOptions;

typedef struct SweepRequests {
    LIST(SweepRequest) list; /* One for each directory and number of ranks. They borrow the rest. */
    StringList paths;
    Mount mounts[MAX_PATHS]; /* For each path; zeros unless it was given by its mount's name. */
    SweepOptions typed;
    SweepOptions configured[MAX_PATHS]; /* For each path whose mount's section adds options. */
} SweepRequests;

int sweep_requests_read(Command *command, SweepRequests *requests, Error *error);
void sweep_requests_done(SweepRequests *requests);
