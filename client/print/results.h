/* Printing what a job found, or would use. */
#pragma once

#include "client/cli/command.h"

/* As JSON: one recommendation or study as it is, several in a list. */
void print_runs(Command *command, const RunList *runs, bool as_list);

void plan_describe(Document *doc, const StringList *paths, const Plan *plan);

/* A table with a row for each. */
void runs_list(Document *doc, const RunList *runs);
