/* Exporting this host's answers, and importing another's. */
#pragma once

#include "daemon/registry/entries.h"
#include "proto/export.h"

/* Adds the device's answers and its latest check, unless the export has them. All but a transfer's
 * need `jobs`. */
int registry_export(const Registry *registry, const Facts *facts, const char *mount, bool jobs,
                    Export *export, Error *error);

/* Begins to store the results: for every present entry of each one's kind, or for `only`. No other
 * write may be under way, since the reply names the ids that the runs will get. */
int registry_import(Registry *registry, const ImportRequest *request, const Entry *only,
                    ImportReply *reply, Error *error);
