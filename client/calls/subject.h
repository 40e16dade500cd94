/* What a command is about: a workload, perhaps that of a training job, and where it runs. */
#pragma once

#include "client/cli/options.h"
#include "model/mount.h"

typedef struct Subject {
    WorkloadOptions workload;
    JobScope job_scope;
    TrainingJob job;          /* Empty without --ds-config. */
    StringList nvme_paths;    /* Those of the job's config. */
    char pg_bindir[PATH_MAX]; /* Empty unless it was given. */
} Subject;

/* For a sweep, and for a verb that chooses among stored results. */
extern const Option postgres_options[], result_postgres_options[];

/* Reads workload_options, and model_options and training_options if the verb has them. */
int subject_read(const Arguments *arguments, Subject *ret, Error *error);
void subject_done(Subject *subject);

/* For a command with no operand: the directory that the job's nvme_path is in, or will be made in.
 * `remedy` says how else to name it. */
int subject_directory(const Subject *subject, const char *remedy, char ret[PATH_MAX], Error *error);
