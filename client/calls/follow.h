/* Following a job to its end, with a progress bar on a terminal and plain lines elsewhere. */
#pragma once

#include "client/print/results.h"

/* From here on, Ctrl-C is noted instead of ending the program. */
void follow_catch_interrupt(void);

/* Waits for the job to end, across restarts of the daemon. -EINTR after Ctrl-C; the job goes on. */
int follow_job(Command *command, uint64_t id, Job *ret, Error *error);

/* Appends the runs of a job. One that met a failing drive has a run that says so. */
int fetch_runs(Command *command, const Job *job, RunList *runs, Error *error);

/* Appends the runs of a job that is done, or fails with its message: -EBUSY if it could not run
 * now. */
int collect_runs(Command *command, const Job *job, RunList *runs, Error *error);

/* Cancels a job after Ctrl-C. -EINTR, with what became of it, unless that fails. */
int follow_cancel(Command *command, uint64_t id, Error *error);

/* As follow_job(), and Ctrl-C cancels the job if this command started it. */
int follow_or_cancel(Command *command, uint64_t id, bool own, Job *ret, Error *error);

/* The same, and then collects its runs. */
int follow_to_runs(Command *command, uint64_t id, bool own, RunList *runs, Error *error);
