/* What tunectl fleet finds. proto/internal.varlink documents each field. */
#pragma once

#include "base/memory.h"
#include "model/export.h"

enum { LEAST_PEERS = 3 };

/* `message` may be NULL. */
static inline void report_note(NotedDriveList *list, const char *host, const char *file,
                               const char *mount, const char *message) {
    NotedDrive borrowed = {.host = (char *)host,
                           .file = (char *)file,
                           .mount = (char *)mount,
                           .message = (char *)message};
    must_succeed(schema_copy(&NotedDrive_schema, &borrowed, LIST_ADD(*list)));
}
