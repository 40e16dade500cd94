/* One run of a job's worker, from its start to the storing of what it found. */
#pragma once

#include "daemon/jobs/process.h"
#include "daemon/jobs/start.h"

struct Attempt {
    StoreTask task;
    Queue *queue;
    TAILQ_ENTRY(Attempt) link;
    OpenJob *open; /* NULL once only the process is left. */
    JobStart start;
    Process *process;
    TrialList trials;
    uint64_t written_bytes;
    bool confirming; /* It is a check that has taken up its extra time. */

    /* For a worker that has ended or been killed, but waits for its last I/O. */
    StringList device_ids;
    uint64_t ended_usec;
    uint64_t device_bytes, progressed_usec; /* Its devices' counters, and when they last moved. */
};

/* The worker starts once the store has the job as running. A job that cannot start fails. */
void attempt_start(Queue *queue, OpenJob *open);

/* Both kill the worker. A job that is put back is not at fault, so the attempt does not count. */
void attempt_cancel(Attempt *attempt);
void attempt_put_back(Attempt *attempt, const char *why);

/* Kills every worker and forgets it, for when the daemon stops. */
void attempts_abandon(Queue *queue);
