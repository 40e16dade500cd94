/* Files that a user names, to read or to replace. */
#pragma once

#include <stdio.h>

#include "proto/export.h"

#define UTF8_MARK "\xEF\xBB\xBF"

/* Reads text, up to the limit; "-" is stdin. `what` is for messages, as in "the sweep file". */
int user_file_read(const char *path, const char *what, char **ret, Error *error);

int user_export_read(const char *path, Export *ret, Error *error);

/* The text without its byte order mark. */
static inline const char *after_mark(const char *text) {
    return text + (starts_with(text, UTF8_MARK) ? strlen(UTF8_MARK) : 0);
}

/* Replaces a file in one step and only if it would change: through a link, and keeping its mode,
 * owner and ACL. Says on stderr which happened, and returns 1 if it changed. */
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
