/* Finds the recommendation for a DeepSpeed config: from the daemon or from a file, for the drive of
 * its nvme_path, and for the workload or job that the options name. */
#pragma once

#include "client/cli/command.h"
#include "consumers/deepspeed/client/config/config.h"

typedef struct ConfigQuery {
    Command *command;
    const char *path; /* Of the config, as it was typed. */
    DsConfig config;
    const DsConfig *in_use; /* The copy that merge is to replace, if there is one. */
    WorkloadOptions wanted;
    TrainingJob job;  /* Empty without --model or --parameters. */
    const char *from; /* --from, or NULL. */
    bool from_file;
    StringList places; /* Where the drives are: directories, or the name that --from gave. */
} ConfigQuery;

/* Reads the config and the options. On failure too, call config_query_done(). */
int config_query_open(Command *command, const char *path, ConfigQuery *query, Error *error);
void config_query_done(ConfigQuery *query);

/* Reads the job, if the options name a model. */
int config_query_read_job(ConfigQuery *query, Error *error);

/* Fills in `places`. -ENOTDIR if an nvme_path cannot be made, -ENOMEDIUM if its drive is known not
 * to be mounted, and -ENOENT if the drive cannot be told. */
int config_query_locate(ConfigQuery *query, Error *error);

/* -ENODATA lists the results that there are instead. -EALREADY if no job is named, and the config
 * may have been tuned for one. */
int config_query_answer(ConfigQuery *query, Result *ret, Error *error);

/* The answer's run, with its trials for --keep-layout. It stays empty if the daemon has none. */
void config_query_run(ConfigQuery *query, const Result *answer, RunReply *ret);

/* The setting to write: the answer's, or with --keep-layout the best with the layout of the config
 * that the job has been running with.
 */
int config_query_target(const ConfigQuery *query, const Result *answer, const RunReply *measured,
                        const DsConfig *in_use, Aio *ret, Error *error);

/* "run 7 (libaio, 400 MiB transfers, 1 rank)". */
const char *answer_format(const Result *answer, char buffer[PATH_MAX]);
#define ANSWER_TEXT(answer) answer_format((answer), (char[PATH_MAX]){0})
