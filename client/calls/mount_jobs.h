/* The training jobs of [mount] sections. The daemon reads no config or model, so it names the files
 * and tunectl describes them. */
#pragma once

#include "client/cli/command.h"

/* Adds the job of each mount that the request is for. A job whose files cannot be read is reported
 * on stderr and left out, so that it costs no other mount its answer. */
int mount_jobs_describe(Command *command, AutotuneRequest *request, Error *error);
