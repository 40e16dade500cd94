/* Files that a user names, to read or to replace. */
#pragma once

#include <stdio.h>

#include "base/text_file.h"
#include "proto/export.h"

/* As text_file_read(), and "-" is stdin. `what` is for messages, as in "the sweep file". */
int user_text_read(const char *path, const char *what, TextFile *ret, Error *error);

int user_export_read(const char *path, Export *ret, Error *error);

/* As file_replace(), and follows a symbolic link. Says on stderr whether the file changed, and
 * returns 1 if it did. */
int user_file_replace(const char *path, const char *text, Error *error);

/* Output that is made whole in memory, so that a failure leaves nothing half written. */
typedef struct Draft {
    FILE *stream;
    char *text;
    size_t size;
} Draft;

/* NULL without memory. */
FILE *draft_open(Draft *draft);
void draft_done(Draft *draft);

/* To the file, as user_file_replace(); or with no path, to stdout. */
int draft_deliver(Draft *draft, const char *path, Error *error);
