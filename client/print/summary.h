/* A result for a person. */
#pragma once

#include "client/cli/command.h"

/* Its facts. `run` adds its job and its cost, and may be NULL. */
void result_describe(Document *doc, const Result *result, const Run *run);
/* How to put its setting to use. */
void result_advise(Document *doc, const Result *result);

void warnings_describe(Document *doc, const WarningList *warnings);
