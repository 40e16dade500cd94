/* A consumer's workload: the I/O that its settings are judged by. It lies in the consumer's worker/
 * folder. */
#pragma once

#include "measure/runner/runner.h"

enum { MAX_STREAMS = 4, MAX_GUESSES = 6 };

/* One kind of I/O in the consumer's work. A setting is as good as the time that all of a workload's
 * streams take with it: the sum of their bytes over their speeds. */
typedef struct Stream {
    const char *name;
    Direction direction; /* A stream that writes at all counts as a write. */
    uint64_t bytes;      /* In one unit of the work, such as a transfer or a step, of all ranks. */
    double first_speed;  /* A rough guess, such as the speed of the fill. */
} Stream;

/* A workload whose files are filled. This is all that a strategy knows of it. */
typedef struct OpenWorkload {
    Work work;
    Stream streams[MAX_STREAMS];
    size_t n_streams;

    /* Optional: the size of a trial of about `wanted_bytes` that still tells of this setting. */
    uint64_t (*trial_bytes)(void *state, size_t stream, Setting setting, double wanted_bytes);

    /* Optional: how many times too low Sample.nominal_speed may be with this setting, because the
     * files are too small for it. */
    double (*size_factor)(void *state, Setting setting);

    /* Optional: moves the buffers to contiguous memory. Scattered pages split requests, which can
     * halve a fast device's speed for a whole job, and that is no fault of the drive. */
    void (*defragment)(void *state);

    /* Optional hints. A search tries the guesses first. With a shortlist, it chooses among those
     * settings alone: a few dozen, far enough apart that noise seldom changes the answer. */
    Setting guesses[MAX_GUESSES];
    bool (*shortlisted)(Setting setting);

    /* The guesses have fewer and more bytes in flight than the defaults, more requests and more
     * threads. So a search may end once none of them is faster. It needs window_bytes(). */
    bool guesses_surround_defaults;

    /* Optional: the bytes that a rank keeps in flight, above 0. While they are too few, the speed
     * is in proportion to them, so the search can predict settings that it has not tried. */
    double (*window_bytes)(Setting setting);

    /* What the strategy must leave of the budgets, for trials that conclude() runs. */
    uint64_t reserved_usec, reserved_write_bytes;

    /* conclude() measures the pick afresh itself, within those reserves. So a search runs no trials
     * for the gain or the rates, keeps no budget for them, and leaves them zero with no warning. */
    bool confirms;

    /* Set if a trial is a whole run of a program, of which nothing is known but its knobs. It gives
     * how long a run of this speed would take. Such trials are few and long, so the search learns
     * which knobs matter, and proof.h confirms the pick within the reserves. */
    double (*run_usec)(void *state, double speed);
} OpenWorkload;

typedef struct WorkloadOps {
    /* Says what the job needs, and drops the plan's candidates that cannot run. It does no I/O. */
    int (*plan)(const PlanInput *input, JobPlan *plan, Needs *ret, Error *error);

    /* Opens and fills the scratch files. Once it has set ret->work.state, close() is called. */
    int (*open)(Runner *runner, OpenWorkload *ret, Error *error);

    /* Optional: completes the recommendation for one of the job's directories. */
    int (*conclude)(Runner *runner, void *state, size_t directory, Result *result, Error *error);

    /* Optional. */
    void (*close)(void *state);

    bool buffered; /* Its I/O goes through the page cache, so the counters say nothing of it. */

    /* Optional, for a workload that runs an installed program. It finds the one that the inputs
     * call for, and gives another version that it passed over, or 0. `directory_fd` is where the
     * job is to work, and negative for a mere look-up. */
    int (*find_program)(const Inputs *inputs, int directory_fd, Program *ret,
                        uint32_t *ret_other_major, Error *error);
    /* Optional: finds the program's data directory where the inputs name none. It leaves `ret`
     * alone if there is none. Root still has its capabilities then. */
    int (*find_data)(int directory_fd, char ret[FOLDER_SIZE], Error *error);
    /* What that program runs as where the job is root's, and no other user owns its data. */
    const char *account;
    /* Optional: removes what an interrupted job left in a directory. */
    void (*tidy)(int directory_fd);
    /* Optional: adds what tunectl doctor should say of any directory. */
    void (*diagnose)(const Location *location, Findings *findings);
    /* Optional: a comparison of its own, whose sides may differ in more than their settings. */
    const struct BenchOps *comparison;
} WorkloadOps;
