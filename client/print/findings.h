/* Prints findings. */
#pragma once

#include "client/cli/command.h"

/* Returns the exit status. `all_well` is printed when there is no problem. In text, a fix that
 * mends several findings is printed once. */
int print_findings(Command *command, const Findings *findings, const char *all_well);
