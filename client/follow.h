/* Following a job to its end, with a progress bar on a terminal and plain lines elsewhere. */
#pragma once

#include "client/tunectl.h"

/* From here on, Ctrl-C is noted instead of ending the program. */
void follow_catch_interrupt(void);

/* Waits for the job to end, across restarts of the daemon. -EINTR after Ctrl-C; the job goes on. */
int follow_job(Command *command, uint64_t id, Job *ret, Error *error);

/* Appends the runs of a job that has ended, or fails with its message. */
int collect_runs(Command *command, const Job *job, RunList *runs, Error *error);

/* Prints runs as `sweep` ends: one recommendation as it is, several in a list. */
int print_runs(Command *command, const RunList *runs, bool as_list, Error *error);
