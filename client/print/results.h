/* Printing what a job found, or would use. */
#pragma once

#include "client/cli/command.h"

/* As JSON: one recommendation or study as it is, several in a list. */
int print_runs(Command *command, const RunList *runs, bool as_list, Error *error);

void print_plan(const StringList *paths, const Plan *plan);
