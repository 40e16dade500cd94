/* Ends the program at a deadline, whichever call it is blocked in by then. */
#pragma once

#include "client/cli/command.h"

/* After `usec`, reports that the daemon did not answer and exits with EXIT_NOT_NOW. */
int watchdog_start(const Command *command, uint64_t usec, Error *error);

/* Call it before printing a result. */
void watchdog_stop(void);
