/* The runner is the one owner of a job's clock, budgets, trials, progress and warnings. It also
 * watches for other programs' I/O. Every trial of every kind of job goes through runner_trial().
 *
 * Times are on the runner's clock, which is the monotonic one outside a simulation. Speeds are in
 * bytes a microsecond. */
#pragma once

#include "base/histogram.h"
#include "base/memory.h"
#include "base/random.h"
#include "measure/engines/pool.h"
#include "measure/runner/plan.h"
#include "measure/runner/traffic.h"

typedef struct TrialRequest {
    Phase phase;
    size_t stream; /* Which of the workload's streams. */
    Direction direction;
    Setting setting;
    uint64_t bytes;         /* Of all ranks together. A trial may move fewer, and never more. */
    uint64_t deadline_usec; /* From then on it sends no more requests. */
} TrialRequest;

/* What a trial gives. */
typedef struct Sample {
    uint64_t bytes;
    uint64_t usec;
    char error[64]; /* If this is set, the setting failed and there is no rate. */
    int error_code; /* Its errno, of either sign. 0 counts as EIO, a fault of the drive. */

    /* A workload may leave out the rest. */
    uint64_t start_usec;
    double speed; /* What the trial predicts for the whole stream, if that is not bytes / usec. */
    /* The same, for the work as the job asked for it. A sweep and a check may have files of
     * different sizes, and this is what can be compared between them. */
    double nominal_speed;
    double requests;
    Histogram latency;
    uint64_t warm_bytes, warm_usec; /* As in Trial. */
    /* All its I/O, if that is more than `bytes` in its direction in the first directory. */
    uint64_t moved[MAX_PATHS][DIRECTION_END];
} Sample;

/* Something that does trials. A negative return ends the job. */
typedef struct Work {
    int (*run)(void *state, const TrialRequest *request, Sample *ret, Error *error);
    void *state;
} Work;

/* What the runner knows of the world. A simulation has no directories, and a clock of its own. */
typedef struct RunnerSetup {
    PlanInput input;
    const JobPlan *plan;
    const int *directory_fds;
    size_t n_directories;
    uint64_t start_usec;
    uint64_t idle_bytes_per_second; /* Other programs may move this much without a warning. */
    uint64_t seed;

    uint64_t (*now)(void *userdata);              /* NULL for the monotonic clock. */
    void (*pause)(void *userdata, uint64_t usec); /* Goes with `now`. */
    /* Is told of the progress now and then, with the trials since last time. May be NULL. */
    int (*report)(void *userdata, const Progress *progress, const TrialList *trials, Error *error);
    /* Waits for the client's answer to the order in the latest report. */
    int (*receive)(uint64_t timeout_usec, TrialOutcome *ret, Error *error);
    void *userdata;
} RunnerSetup;

/* A cache drains while the job does other things. Before each trial in the cliff's direction, the
 * runner writes again what the cache lost, so the order of trials does not matter. */
typedef struct Refill {
    Sustained cliff; /* With no `cliff_bytes`, nothing is refilled. */
    Work work;
    TrialRequest request;  /* Its bytes are worked out each time. */
    uint64_t full_at_usec; /* When the cache was last full, as far as is known. */
} Refill;

typedef struct Runner {
    RunnerSetup setup;
    const JobSpec *job;
    const JobPlan *plan;
    Random random;

    uint64_t time_usec;
    uint64_t end_usec; /* The last trial's deadline, which leaves time to clear up. */
    uint64_t max_write_bytes;
    uint64_t write_unit_bytes; /* A write that the budget cuts short is a multiple of this. */
    uint64_t kept_write_bytes; /* No trial may write this last part of the budget. */
    Refill refill;

    Cost cost;
    WarningList warnings;
    TrialList unreported;
    uint64_t writes_after_bytes; /* What had been written when the first write rate was measured. */
    /* If a workload sets this end of the message, other I/O stops an attended job too. */
    const char *yield_remedy;
    bool gave_way; /* It was unattended, and another program began to use the drive. */

    /* Set by a workload whose trials leave writes to the kernel. It has them done, and waits. */
    void (*write_back)(void *state);
    void *write_back_state;

    /* For the progress. A strategy sets them as it learns more. */
    Setting best;
    double best_speed;
    uint64_t expected_end_usec;

    /* Scratch files, which scratch_files.h opens. */
    LIST(Pool *) pools;
    LIST(int) files;

    Traffic traffic[MAX_PATHS];
    uint64_t reported_usec;
} Runner;

/* The plan and all that the setup points to must outlast the runner. */
void runner_init(Runner *runner, const RunnerSetup *setup);
void runner_done(Runner *runner);

uint64_t runner_now(const Runner *runner);

void runner_pause(const Runner *runner, uint64_t usec);

/* Adds to the budgets, as far as the cap on writes allows. */
void runner_extend(Runner *runner, uint64_t usec, uint64_t write_bytes);

static inline uint64_t runner_elapsed(const Runner *runner) {
    return runner_now(runner) - runner->setup.start_usec;
}

static inline uint64_t runner_time_left(const Runner *runner) {
    return less_by(runner->end_usec, runner_now(runner));
}

static inline uint64_t runner_writes_left(const Runner *runner) {
    return less_by(runner->max_write_bytes, runner->cost.written_bytes);
}

/* The numbers below `n`, in shuffled order. The caller frees them. */
static inline size_t *runner_shuffle(Runner *runner, size_t n) {
    size_t *order = must(calloc(n + 1, sizeof *order));
    for (size_t i = 0; i < n; i++)
        order[i] = i;
    random_shuffle(&runner->random, order, n);
    return order;
}

/* Whether the job would get the warning `busy` if it ended now. */
bool runner_was_busy(const Runner *runner);

/* Lets a default write budget grow with the device's speed. */
void runner_saw_write_speed(Runner *runner, double speed);

/* Runs a trial, cut down to what the budgets still allow, and accounts for it. Returns 1 if it gave
 * a rate. Returns 0 if the budget was spent, or the setting failed, as `error` then says too. */
int runner_trial(Runner *runner, Work work, TrialRequest request, Sample *ret, Error *error);

/* The same, where a setting that fails leaves no way on. */
int runner_required_trial(Runner *runner, Work work, TrialRequest request, Sample *ret,
                          Error *error);

/* For a workload that runs in the client: has it run one trial, and waits for that. */
int runner_ask_client(Runner *runner, Phase phase, TrialOrder order, TrialOutcome *ret,
                      Error *error);

/* Adds a warning, unless there is one with this code. */
#define runner_warn(runner, ...) must_succeed(add_warning(&(runner)->warnings, __VA_ARGS__))

/* Fills in a run's host and cost, and adds to `warnings` all that concern this directory.
 * With `direct`, the job's I/O bypassed the page cache, and is held against the counters. */
void runner_conclude(const Runner *runner, size_t directory, bool direct, Run *run,
                     WarningList *warnings);
