/* What keeps the configured mounts from being used at all, whatever their speed. */
#pragma once

#include "client/cli/command.h"
#include "model/findings.h"

/* Says on stderr which are missing. Returns EXIT_PROBLEM if any is. */
int probe_missing(Command *command, Error *error);

/* Adds a problem for each that is missing, full, or does not take one small write. */
int probe_mounts(Command *command, Findings *findings, Error *error);
