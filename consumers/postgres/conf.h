/* Reads PostgreSQL's configuration files, with their includes. It tells where each value comes
 * from, which postgres -C does not, and it runs no program, which a look-up must not. */
#pragma once

#include "consumers/postgres/settings.h"

typedef struct Origin {
    char file[2 * FOLDER_SIZE]; /* Empty for a built-in value. */
    size_t line;
    uint64_t modified_at;
} Origin;

typedef struct Conf {
    PgSettings settings;
    Origin origins[PG_NAMES];
} Conf;

/* Adds what the file sets. What the server would refuse is skipped, as is a file that is missing.
 */
int conf_read(Conf *conf, const char *path, Error *error);

/* For the files of a cluster, any of which its owner may have made a pipe or a device. */
int conf_read_text(const char *path, char **ret, uint64_t *ret_modified_at);
