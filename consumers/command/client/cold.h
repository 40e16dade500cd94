/* Takes files out of the page cache, with no privilege. */
#pragma once

#include "base/error.h"

/* Writes what the page cache still owes the directory's filesystem, if it can be opened. */
void cold_write_back(const char *directory);

/* Evicts the file, or every file under the folder, and sees that they are gone. It follows links,
 * as a model hub's cache is made of them. Not for several threads. */
int cold_evict(const char *path, Error *error);
