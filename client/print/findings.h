/* Prints findings, and makes one that several verbs share. */
#pragma once

#include "client/cli/command.h"
#include "model/findings.h"

/* Returns the exit status. `all_well` is printed when there is no problem. In text, a fix that
 * mends several findings is printed once. */
int print_findings(Command *command, const Findings *findings, const char *all_well, Error *error);

/* Adds a problem if DeepSpeed, with this setting, would need more than fs.aio-max-nr. With
 * `count_used`, the events that other programs hold now count too. */
void check_aio_limit(Findings *findings, Aio setting, uint32_t ranks, bool count_used);
