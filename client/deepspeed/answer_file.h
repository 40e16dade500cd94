/* Answers from a file, where no daemon runs: one that the service published, or an export. */
#pragma once

#include "proto/export.h"

/* Whether the path names such a file, rather than something on a mount. */
bool answer_file_is(const char *path);

/* A published answer comes back as an export of one result, whose mount has no name. */
int answer_file_read(const char *path, Export *ret, Error *error);

/* The result to use among those that match, and that are for `mount` unless that is NULL: the
 * default workload's, else the newest. -ENODATA if none matches, and -ENOTSUP if the results of
 * several drives do and they differ. */
int answer_file_choose(const Export *export, const WorkloadOptions *wanted, const char *mount,
                       const Recommendation **ret, Error *error);
