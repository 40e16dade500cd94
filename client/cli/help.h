/* What --help prints. The manual page and the completions are made from it: a verb or an option
 * begins a line after exactly two spaces. */
#pragma once

#include "client/cli/command.h"

/* The verbs for one task. A table ends with a group that has no title. */
typedef struct VerbGroup {
    const char *title;
    const Verb *verbs[24]; /* Up to a NULL. */
} VerbGroup;

void help_print_overview(const VerbGroup *groups, const Option *common_options);
void help_print_verb(const Verb *verb, const Option *common_options);

/* Appends all the tables of a verb, with those that consumers add. */
void verb_list_options(const Verb *verb, const Option *common_options,
                       const Option *tables[MAX_OPTION_TABLES]);
