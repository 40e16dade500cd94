/* Files that a user names, to be read. */
#pragma once

#include "base/text_file.h"
#include "model/export.h"

/* For any file but an export. */
#define MAX_USER_FILE_BYTES (64 * MIB)

/* As text_file_read(), and "-" is stdin. `what` is for messages, as in "the sweep file". */
int user_text_read(const char *path, const char *what, size_t limit_bytes, TextFile *ret,
                   Error *error);

int user_export_read(const char *path, Export *ret, Error *error);
