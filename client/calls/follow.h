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

typedef struct Follower Follower;

/* Runs the order in a job's progress. */
typedef struct Attendant {
    int (*run_order)(void *state, const Job *job, Follower *follower, Error *error);
    void *state;
} Attendant;

/* As follow_job(), for the command's own job whose trials it runs. */
int follow_and_attend(Command *command, uint64_t id, Attendant attendant, Job *ret, Error *error);

/* For an attendant: keeps the progress bar going until `fd` is readable, and returns 1. Returns 0
 * if the order is withdrawn first, and -EINTR after Ctrl-C. With no `fd`, it returns at once. */
int follower_wait(Follower *follower, int fd);

/* As follow_job(), and then prints its runs. */
int follow_and_print(Command *command, uint64_t id, bool own, Error *error);

/* Cancels a job after Ctrl-C. -EINTR, with what became of it, unless that fails. */
int follow_cancel(Command *command, uint64_t id, Error *error);

/* Appends the runs of a job that is done, or fails with its message: -EBUSY if it could not run
 * now. */
int collect_runs(Command *command, const Job *job, RunList *runs, Error *error);

int fetch_run(Command *command, uint64_t id, Run *ret, Error *error);
