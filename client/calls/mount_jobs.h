/* The jobs and seeds of [mount] sections. The daemon reads no such file, so it names the
 * files and tunectl describes them. */
#pragma once

#include "client/cli/command.h"
#include "proto/wire.h"

/* Adds the job and the seed of each mount that the request is for. What cannot be read is reported
 * on stderr and left out, so that it costs no other mount its answer. */
int mount_jobs_describe(Command *command, AutotuneRequest *request, Error *error);
