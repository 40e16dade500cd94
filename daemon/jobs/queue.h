/* What the files of the queue share: the jobs that have not ended, and their workers. */
#pragma once

#include "daemon/jobs/check.h"
#include "daemon/jobs/holds.h"
#include "daemon/jobs/process.h"

typedef struct Attempt Attempt;

/* A job that has not ended, or whose end could not be stored. */
typedef struct OpenJob {
    TAILQ_ENTRY(OpenJob) link;
    Job job;
    JobSpec spec;
    Device device;    /* Of its first path; after a restart, only the id. It never changes. */
    Attempt *attempt; /* While its worker runs. */
    bool saving;      /* A change of it is on its way to the store. No other may begin. */
    bool unlike;      /* A check against another device's result has failed. */

    /* For an unattended job's wait for an idle device. */
    unsigned times_given_way;
    uint64_t waiting_since_usec, sampled_usec, sampled_bytes;

    /* For a job that is not to wait. */
    char met_hold[NAME_SIZE];
    uint64_t deadline_usec; /* With the spec's timeout. 0 after a restart, so it is overdue. */
    uint64_t moved_bytes, moved_usec; /* Its device's counters, and when they last changed. */

    /* For a job whose trials run in its client. */
    unsigned n_clients;
    uint64_t client_due_usec; /* With no client by then, it is cancelled. 0 until it is set. */
} OpenJob;

typedef struct Queue {
    Processes *processes;
    const Config *config;
    StoreThread *store;
    struct event *job_changed;    /* Made active at each change. */
    struct event *scheduler;      /* A timer that decides which job runs next. */
    struct event *deadline_timer; /* Runs the scheduler when a job's timeout needs it. */
    TAILQ_HEAD(, OpenJob) jobs;
    TAILQ_HEAD(, Attempt) attempts; /* Every worker that has not been reaped. */
    Holds holds;
    uint64_t last_id;
    bool stopping;
} Queue;

/* What a job comes to, with all that is stored along with that. */
typedef struct Outcome {
    JobState state;      /* JOB_QUEUED puts it back. */
    const char *message; /* For JOB_FAILED, the cause. */
    TrialList trials;
    RunList runs;
    /* What an unattended job wrote, less what it was charged at its start. */
    int64_t charge_correction;
    bool not_now; /* For JOB_CANCELLED. */
    /* For JOB_FAILED: a drive that cannot be measured gets the worst verdict, rather than keeping
     * its last. */
    bool drive_failed;
} Outcome;

/* One run of a job's worker, from its start until it is reaped. */
struct Attempt {
    Queue *queue;
    TAILQ_ENTRY(Attempt) link;
    OpenJob *open; /* NULL once only the process is left. */
    Job job;       /* As it is stored at the start. */
    uint64_t daily_write_bytes;
    Device device; /* If set, a result from a device like it may stand in for a search. */

    /* What the store finds at the start. */
    Result standing, known;
    Expected expected;        /* For a check. */
    uint64_t allowance_bytes; /* What an unattended job may write, and has been charged. */

    Process *process;
    TrialList trials;
    uint64_t written_bytes;
    bool confirming; /* It is a check that has taken up its extra time. */

    /* For a worker that has ended or been killed, but waits for its last I/O. */
    StringList device_ids;
    uint64_t ended_usec;
    uint64_t device_bytes, progressed_usec; /* Its devices' counters, and when they last moved. */
};

/* queue.c */

void open_job_free(OpenJob *open);
DEFINE_CLEANUP(OpenJob *, open_job_free)

/* Gives the job its id, takes it over and stores it. If that fails, it leaves the queue again. */
int queue_add(Queue *queue, OpenJob *open, Error *error);

/* Takes over the outcome's lists. An end shows only once it is stored, and then the job is freed.
 * A job whose end cannot be stored fails, and one whose cancelling cannot stays queued. */
void queue_settle(Queue *queue, OpenJob *open, Outcome outcome);

void queue_fail(Queue *queue, OpenJob *open, const char *cause);

/* Cancels a job that cannot run now, and is not to wait. */
void queue_give_up(Queue *queue, OpenJob *open, const char *cause);

/* Changes the state that clients see, and logs it. Not stored. */
void queue_show_state(Queue *queue, OpenJob *open, JobState state, const char *message);

/* Says why a job waits. Not stored. */
void queue_note(Queue *queue, OpenJob *open, const char *message);

void queue_schedule_soon(Queue *queue);

/* attempt.c */

/* The worker starts once the store has the job as running. A job that cannot start fails. */
void attempt_start(Queue *queue, OpenJob *open);

/* Both kill the worker. A job that is put back is not at fault, so the attempt does not count. */
void attempt_cancel(Attempt *attempt);
void attempt_put_back(Attempt *attempt, const char *why);

/* schedule.c: starts or fails at most one job, and tells the others why they wait. */
void schedule(Queue *queue);
