/* Printing findings, and those that several verbs share. */
#pragma once

#include "client/cli/command.h"
#include "proto/findings.h"

/* Returns the exit status. `all_well` is printed when there is no problem. */
int print_findings(Command *command, const Findings *findings, const char *all_well, Error *error);

/* Adds a problem if DeepSpeed, with this setting, would need more than fs.aio-max-nr. */
void check_aio_limit(Findings *findings, Aio setting, uint32_t ranks, bool count_used);
