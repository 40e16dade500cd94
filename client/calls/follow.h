/* Following a job to its end, with a progress bar on a terminal and plain lines elsewhere. */
#pragma once

#include "client/print/print.h"

/* The estimate of the time left, or the upper bound until there is one. */
static inline uint64_t usec_left(const Progress *progress) {
    return MAX(progress->expected_remaining_usec ?: progress->remaining_usec, 1);
}

#define TIME_LEFT_TEXT(progress)                                                \
    PATH("%s %s left", (progress)->expected_remaining_usec ? "about" : "up to", \
         DURATION_TEXT(roundup(usec_left(progress), SEC)))

/* From here on, Ctrl-C is noted instead of ending the program. */
void follow_catch_interrupt(void);

/* Waits for the job to end, across restarts of the daemon. -EINTR after Ctrl-C, which cancels the
 * job if it is the command's `own`, and otherwise leaves it running. */
int follow_job(Command *command, uint64_t id, bool own, Job *ret, Error *error);

/* The same, and then prints its runs. */
int follow_and_print(Command *command, uint64_t id, bool own, Error *error);

/* Cancels a job after Ctrl-C. -EINTR, with what became of it, unless that fails. */
int follow_cancel(Command *command, uint64_t id, Error *error);

/* Appends the runs of a job that is done, or fails with its message: -EBUSY if it could not run
 * now. */
int collect_runs(Command *command, const Job *job, RunList *runs, Error *error);

int fetch_run(Command *command, uint64_t id, Run *ret, Error *error);
