/* Importing another host's answers. */
#pragma once

#include "daemon/registry/entries.h"
#include "model/export.h"

/* Begins to store the results: for every present entry of each one's kind, or for `only`. No other
 * write may be under way, since the reply names the ids that the runs will get. */
int registry_import(Registry *registry, const ImportRequest *request, const Entry *only,
                    ImportReply *reply, Error *error);
