/* What the files of the queue share. */
#pragma once

#include <sys/queue.h>

#include "daemon/jobs/jobs.h"

typedef struct Attempt Attempt;

/* A job that has not ended, or whose end could not be stored yet. */
typedef struct Ticket {
    TAILQ_ENTRY(Ticket) link;
    Job job;
    JobSpec spec;
    Attempt *attempt;
    bool unlike; /* A check against another device's result has failed. */

    /* For an unattended job's wait for an idle device. */
    uint64_t waiting_since_usec, sampled_usec, sampled_bytes;
} Ticket;

struct Jobs {
    JobsContext context;
    TAILQ_HEAD(, Ticket) tickets;
    TAILQ_HEAD(, Attempt) attempts; /* Every worker that has not been reaped. */
    struct event *scheduler;
    char boot_id[64];
    StringList holds;
};

/* jobs.c */

/* Stores a change of state with all that goes with it. A ticket that has ended is freed. */
int ticket_advance(Jobs *jobs, Ticket *ticket, JobState state, const char *message,
                   JobUpdate update, Error *error);

/* Says why a job waits. Not stored. */
void ticket_note(Jobs *jobs, Ticket *ticket, const char *message);

/* As ticket_advance(), for the cause of a failure. */
void ticket_fail(Jobs *jobs, Ticket *ticket, const char *cause, JobUpdate update);

/* schedule.c */

void schedule_soon(Jobs *jobs);
void schedule_now(evutil_socket_t fd, short what, void *userdata);

/* attempt.c */

/* A job that cannot start fails. */
void attempt_start(Jobs *jobs, Ticket *ticket);

/* Kills the job's worker, and puts the job in this state, unless that cannot be stored. */
int attempt_stop(Attempt *attempt, JobState state, const char *message, Error *error);

/* How long until the workers that there are stop holding up the next job: 0, or UINT64_MAX if
 * unknown. */
uint64_t attempts_block_usec(const Jobs *jobs);

/* Whether a worker that was killed is still stuck on one of the ticket's devices. */
bool attempts_hang_on(const Jobs *jobs, const Ticket *ticket);

void attempts_abandon(Jobs *jobs);
