/* Answers from a file, where no daemon runs: one that the service published, or an export. */
#pragma once

#include "model/export.h"

/* Whether the path names such a file, rather than something on a mount. */
bool answer_file_is(const char *path);

/* A published answer comes back as an export of one result, whose mount has no name. */
int answer_file_read(const char *path, Export *ret, Error *error);

/* The answer that the exporting host would give for `mount`, or with NULL for any, at its age
 * today. -ENODATA if there is none, and -ENOTSUP if several mounts have one and they differ. */
int answer_file_choose(const Export *export, const Query *query, const char *mount, Result *ret,
                       Error *error);
