/* The trials of the search. It sees one stream, whose speed is the geometric mean of the two cold
 * scans. What each setting did to each scan is kept here, to tell which deserve the final rounds.
 */
#pragma once

#include "consumers/postgres/worker/trial.h"
#include "measure/runner/workload.h"

typedef struct Record {
    Setting setting;
    unsigned trials[SCAN_END];
    double log_speed_sums[SCAN_END];
} Record;

typedef struct Screening {
    Database *database;
    LIST(Record) records; /* The first is the baseline's, in a sweep. */
    Setting guesses[MAX_GUESSES];
    bool has_all_tables;     /* Until then, and in any job but a sweep, trials have the cold scans
                                alone. */
    double whole_trial_usec; /* Of a trial with all its scans. */
    double trial_usec, best_speed;
} Screening;

/* For Work.run and OpenWorkload.trial_bytes. */
int screening_run(Screening *screening, const TrialRequest *request, Sample *ret, Error *error);
uint64_t screening_trial_bytes(const Screening *screening, Setting setting);

/* Runs a trial outside the search. */
int screening_measure(Screening *screening, Phase phase, Setting setting, Error *error);

/* Sets the guesses: of the plan's candidates, one from each family that wins on some drives. */
void screening_guess(Screening *screening);

/* A guess that has had no trial, or no setting. */
Setting screening_untried_guess(const Screening *screening);

double record_speed(const Record *record, Scan scan);
/* The mean of the cold scans. */
double record_cold_speed(const Record *record);

/* A setting that seemed faster than the baseline in cold scans, and clearly slower in neither of
 * those nor in vacuum. */
typedef struct Hopeful {
    Setting setting;
    double gain;
    double cached_share; /* Of the baseline's speed, in the cached scan that fared worse. */
    bool slows_cached;   /* By more than noise would explain. */
} Hopeful;

typedef LIST(Hopeful) HopefulList;

/* From the fastest, and among equals from the simplest. */
HopefulList screening_list_hopefuls(const Screening *screening);

/* Adds the warning slower_scan if a setting seemed to gain more than this in cold scans, but slowed
 * one of those or vacuum. */
void screening_warn_of_given_up(const Screening *screening, double gain);
