/* What a consumer adds to tunectl. It lies in the consumer's client/ folder. */
#pragma once

#include "client/cli/command.h"
#include "model/export.h"

/* What a command is about: a workload, and what its consumer's options say. */
typedef struct Subject {
    WorkloadOptions workload;
    Inputs inputs;
    JobScope job_scope;
    StringList places; /* Where the job's files say that it does its I/O. */
} Subject;

/* The settings that --sweep-config names, and the numbers of ranks to run them with. */
typedef struct SweepFile {
    Grid grid;
    NumberList ranks;
} SweepFile;

/* The options that a consumer adds to one of the usual verbs, and a sentence for its help. */
typedef struct VerbExtension {
    const char *verb;
    const Option *options[3];
    const char *details;
} VerbExtension;

/* All of it is optional. */
typedef struct ClientOps {
    const Verb *verbs[2];
    const struct Format *formats[2];
    VerbExtension extensions[2];
    /* Rewrites the options of an extension as the usual ones. */
    int (*translate)(Arguments *arguments, Error *error);

    /* Makes the subject's inputs and places from the files that the options name. */
    int (*read_files)(const Arguments *arguments, Subject *subject, Error *error);
    /* The directory that those places are in. */
    int (*find_directory)(const StringList *places, char ret[PATH_MAX], Error *error);
    int (*read_sweep_file)(const char *path, SweepFile *ret, Error *error);
    /* Works an answer out from results that advise for any job: those of a drive's export, or of
     * each kind of drive in a file's. -ENOENT if the export has none, and -ENODATA names what they
     * leave unanswered. */
    int (*forecast)(const Export *export, const Subject *subject, Result *ret, Error *error);
    /* Holds a stored result against the options that do not change its job, and against the
     * path that was asked about, which is empty for a file's result. */
    int (*adapt)(const char *path, const Inputs *inputs, Result *result, Error *error);

    /* For a consumer that runs in the client: as follow_job(), and runs the job's trials. */
    int (*attend)(Command *command, const Job *queued, Job *ret, Error *error);

    /* Replaces the usual variables of --format env, which come after AIOTUNE_STATUS. */
    void (*print_variables)(FILE *out, const Result *result);
    /* Adds facts to a result's summary. With `describes_reads` they replace its read rate, and with
     * `describes_gain` its gain. */
    void (*describe)(Document *doc, const Result *result);
    bool describes_reads, describes_gain;
    /* Says how to put the setting to use. */
    void (*advise)(Document *doc, const Result *result);
    /* If the file looks like its configuration: how to edit that, in place of replacing it. */
    const char *(*how_to_edit)(const char *path, const char *text, char buffer[PATH_MAX]);
    /* For tunectl doctor: holds the calling process's limits against the drives' answers. */
    int (*examine)(const Arguments *arguments, const ResultList *answers, Findings *findings,
                   Error *error);
} ClientOps;

const ClientOps *client_of(const Consumer *consumer);

/* Reads workload_options and each consumer's options, and the files that they name. On failure too,
 * call subject_done(). */
int subject_read(const Arguments *arguments, Subject *subject, Error *error);
void subject_done(Subject *subject);

/* For a command with no operand: the directory that the subject's files name. `remedy` says how
 * else to name it. */
int subject_directory(const Subject *subject, const char *remedy, char ret[PATH_MAX], Error *error);
