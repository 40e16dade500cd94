/* The runs that tunectl makes for a job, as the worker orders and remembers them. */
#pragma once

#include "measure/runner/workload.h"

/* A run that moves less than this has not used the drive: a filesystem's own reads are as much. */
#define LEAST_DRIVE_BYTES (64 * KIB)

typedef struct Record {
    Setting setting;
    Phase phase;
    TrialEnd end;
    double speed; /* As the search sees it. 0 if the run gave none. */
    double score;
    double run_usec, total_usec;
    uint64_t drive_bytes[DIRECTION_END]; /* What both the command and the drive counted. */
} Record;

typedef struct Runs {
    Runner *runner;
    OpenWorkload *workload;
    const CommandJob *job;
    LIST(Record) records;
    Record first; /* The first that finished, which sets the scale of the speeds. */
    uint64_t latest_end_usec;
} Runs;

/* The functions of an OpenWorkload, whose state is a Runs. */
int runs_do_trial(void *state, const TrialRequest *request, Sample *ret, Error *error);
double runs_predict_usec(void *state, double speed);

static inline bool record_is_finished(const Record *record, Setting setting) {
    return record->end == TRIAL_FINISHED && setting_equal(record->setting, setting);
}

static inline bool record_used_drive(const Record *record) {
    return record->drive_bytes[DIRECTION_READ] + record->drive_bytes[DIRECTION_WRITE] >=
           LEAST_DRIVE_BYTES;
}
