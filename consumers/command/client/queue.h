/* Sets a drive's own knobs for the length of one run, as root.
 *
 * The values that were there go into a journal first. Whoever next locks the journal puts back what
 * it holds: the run itself when it ends, the guard if tunectl is killed, or else the next run. A
 * reboot clears the journal along with the values. */
#pragma once

#include "model/drive_knobs.h"

/* Returns the descriptor of the drive's journal, locked and empty. */
int queue_lock(const Device *device, Error *error);

/* -ERANGE if the kernel refuses a value. Call queue_restore() in any case. */
int queue_apply(int journal, const Device *device, Setting setting, Error *error);

int queue_restore(int journal, Error *error);

/* Puts back what any drive's journal holds. */
int queue_restore_all(Error *error);

/* Starts a process that does so once the returned descriptor is closed everywhere. */
int queue_start_guard(Error *error);
