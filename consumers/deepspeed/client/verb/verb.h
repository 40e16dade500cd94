/* What the two actions of `tunectl deepspeed` share: the recommendation for a config, from the
 * daemon or a file, for the drive of its nvme_path and for the workload or job of the options. */
#pragma once

#include "client/calls/answer_file.h"
#include "consumers/deepspeed/client/config/config.h"
#include "model/export.h"

typedef struct ConfigQuery {
    Command *command;
    const char *path; /* Of the config, as it was typed. */
    const char *from; /* --from, or NULL. */
    bool from_file, keep_layout, allow_block_change;
    Query question; /* Without its path. */
    DsConfig config;
    DsConfig earlier; /* What the file that merge is to replace holds now, if anything. */

    TrainingJob job;   /* Empty unless the options describe one. */
    StringList places; /* Where the drives are: directories, or the name that --from gave. */
    Result answer;
    RunReply measured; /* The answer's run, if the daemon has it. */
    bool is_from_afar; /* The answer is from the export of another host. */
    Aio target;        /* What a merge would write. */
} ConfigQuery;

/* Each returns what a verb does. */
int deepspeed_check(ConfigQuery *query, Error *error);
int deepspeed_merge(ConfigQuery *query, Error *error);

/* A job that runs with an earlier copy wrote its checkpoints with that copy's setting. */
static inline const DsConfig *query_config_in_use(const ConfigQuery *query) {
    return query->earlier.top ? &query->earlier : &query->config;
}

/* Reads the job, if the options name a model. */
int query_read_job(ConfigQuery *query, Error *error);

/* Fills in the places, the answer and the target, as far as it gets. -ENOMEDIUM if the drive is
 * known not to be mounted. -ENODATA lists the results that there are instead. */
int query_resolve(ConfigQuery *query, Error *error);

/* These repeat the user's options, so that they work on the same daemon, drive, workload and job.
 */
const char *sweep_command(const ConfigQuery *query, char buffer[PATH_MAX]);
const char *merge_command(const ConfigQuery *query, char buffer[PATH_MAX]);
#define SWEEP_COMMAND(query) sweep_command((query), (char[PATH_MAX]){0})

/* "run 7 (libaio, 400 MiB transfers, 1 rank)". */
const char *answer_format(const Result *answer, char buffer[PATH_MAX]);
#define ANSWER_TEXT(answer) answer_format((answer), (char[PATH_MAX]){0})
