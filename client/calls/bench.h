/* Running a benchmark or a comparison. */
#pragma once

#include "client/cli/command.h"

/* Reads the directories and the budgets from the command line, queues the job,
 * follows it, and prints what it found. `request` brings the rest. */
int bench_run(Command *command, BenchRequest *request, const char *const *directories, size_t n,
              Error *error);
