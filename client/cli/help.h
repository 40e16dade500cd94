/* What --help prints. The manual page and the completions are made from it: a verb or an option
 * begins a line after exactly two spaces. */
#pragma once

#include "client/cli/command.h"

/* The verbs for one task. A table ends with a group that has no title. */
typedef struct VerbGroup {
    const char *title;
    const Verb *verbs[12]; /* Up to a NULL. */
} VerbGroup;

void help_print_overview(const VerbGroup *groups, const Option *common_options);
void help_print_verb(const Verb *verb, const Option *common_options);
