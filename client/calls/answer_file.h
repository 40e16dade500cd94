/* Answers from files, where no daemon runs: ones that the service published, and exports. */
#pragma once

#include "client/cli/consumers.h"

/* --from FILE and --mount NAME. */
extern const Option answer_file_options[];

/* Whether the path names a published answer or an export, rather than something on a mount. */
bool answer_file_is(const char *path);

/* Reads the file of each --from, and keeps the results of the mount that --mount names, at their
 * age today. Without that option, `hint` may name a mount, or be NULL. The caller clears `export`
 * on failure too. -EIO for a bad file. */
int answer_files_read(const Arguments *arguments, const char *hint, Export *export, Error *error);

/* Gives the answer that the exporting hosts would give. -ENODATA if they have none, and -ENOTSUP if
 * several mounts have one and they differ. `name` stands for the files in messages. */
int answer_files_choose(const Export *export, const char *name, const Subject *subject, Result *ret,
                        Error *error);
