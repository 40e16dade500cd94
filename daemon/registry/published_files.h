/* Writes the published files, and no file that the daemon did not make. These calls may block. Each
 * file that cannot be brought up to date adds a message to `failures`. */
#pragma once

#include "model/mount.h"

/* Writes the mounts' answers, and removes the others that were written there before. */
void write_answer_files(const char *directory, const MountList *mounts, StringList *failures);

void write_metrics_file(const char *path, const MountList *mounts, const HoldList *holds,
                        StringList *failures);
