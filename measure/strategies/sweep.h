/* What the phases of a sweep or a check share: the running of a trial, and what is known of the
 * device so far. */
#pragma once

#include "measure/runner/workload.h"
#include "measure/strategies/history.h"

/* A setting's fastest trial in each stream, by Sample.nominal_speed. */
typedef struct Peaks {
    Setting setting;
    double speeds[MAX_STREAMS];
} Peaks;

typedef struct Sweep {
    Runner *runner;
    const OpenWorkload *workload;
    Error *error;

    /* What the best setting so far reaches in each stream, in bytes a microsecond. */
    double speeds[MAX_STREAMS];
    double latest_speeds[MAX_STREAMS]; /* In its last trial. 0 if there was none. */
    History histories[MAX_STREAMS];
    double defaults_peaks[MAX_STREAMS]; /* The fastest trial of the defaults. */
    LIST(Peaks) peaks;
    bool has_rate[MAX_STREAMS]; /* It has had a trial of the rate phase. */

    unsigned failures_in_a_row;
    int last_failure; /* A negative errno. */
} Sweep;

#define FOR_EACH_STREAM(s, sweep) for (size_t s = 0; (s) < (sweep)->workload->n_streams; (s)++)

void sweep_init(Sweep *sweep, Runner *runner, const OpenWorkload *workload, Error *error);
void sweep_done(Sweep *sweep);

static inline bool sweep_writes(const Sweep *sweep, size_t stream) {
    return sweep->workload->streams[stream].direction == DIRECTION_WRITE;
}

static inline bool sweep_is_past_cliff(const Sweep *sweep, size_t stream) {
    const Sustained *cliff = &sweep->runner->refill.cliff;
    return cliff->cliff_bytes && sweep->workload->streams[stream].direction == cliff->direction;
}

static inline double sweep_budget_usec(const Sweep *sweep) {
    return (double)sweep->runner->plan->summary.time_usec;
}

/* The stream with the most bytes in this direction, or in the other if there is none. */
size_t sweep_main_stream(const Sweep *sweep, Direction direction);

/* The runner's budgets, less what the workload has reserved. */
uint64_t sweep_end_usec(const Sweep *sweep);
uint64_t sweep_time_left(const Sweep *sweep);
uint64_t sweep_writes_left(const Sweep *sweep);

/* A sweep with no rate has no answer. From this call on, the runner keeps the smallest trial of
 * each write stream for that stream's first rate. */
void sweep_keep_rate_bytes(Sweep *sweep);

/* How long a unit of the work takes with the best setting so far, and what it writes. */
double sweep_work_usec(const Sweep *sweep);
double sweep_work_write_bytes(const Sweep *sweep);

/* The size of a trial of about `wanted_bytes` that still tells of this setting. */
uint64_t sweep_trial_bytes(const Sweep *sweep, size_t stream, Setting setting, double wanted_bytes);

/* What the sweep saw of spans this long. Whatever upsets reads upsets writes too, but writes have
 * troubles of their own, such as a cache that fills. So a read takes no account of them. */
Scatter sweep_scatter(const Sweep *sweep, size_t stream, double span_usec);

/* Whether the drive's own speed has varied widely, as under another tenant. */
bool sweep_is_unsteady(const Sweep *sweep, size_t stream);

/* As runner_trial(), with the direction of the request's stream. A setting that fails while it is
 * compared with others is skipped with a warning. Any other failure ends the job. */
int sweep_trial(Sweep *sweep, TrialRequest request, Sample *ret);

/* For a stream that the budgets left with no trial. */
int sweep_fail_unmeasured(const Sweep *sweep, size_t stream);

/* Tells the runner of the best setting so far, once `speeds` are its. */
void sweep_set_best(Sweep *sweep, Setting best);

/* 0 if it has had no trial in that stream, or if a cache that drains makes its trials too fast. */
double sweep_peak_speed(const Sweep *sweep, Setting setting, size_t stream);

/* The rate of all the workload's streams in one direction: their bytes over their time. */
Rate rate_of_direction(const OpenWorkload *workload, const Rate rates[MAX_STREAMS],
                       Direction direction);
