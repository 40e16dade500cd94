/* The user's own command as a consumer. tunectl runs it, a worker chooses each run's setting, and
 * the daemon passes the orders and the outcomes between them. docs/tune.md is its manual. */
#pragma once

#include "model/result.h"

#define COMMAND_CONSUMER "command"

/* Its options only choose among results, so they are no keys of [mount]. */
extern const Option command_options[];

int command_read_options(const Arguments *arguments, WorkloadOptions *workload, Inputs *inputs,
                         Error *error);

/* Names the job that a result is stored under, but for its owner. The name may be empty. */
WorkloadJob command_name_job(const char *name);

int command_check_name(const char *name, Error *error);
