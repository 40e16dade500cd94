/* Reading what a command is about from its options. */
#pragma once

#include "client/cli/consumers.h"

/* Reads workload_options and each consumer's options, and the files that they name. */
int subject_read(const Arguments *arguments, Subject *ret, Error *error);
void subject_done(Subject *subject);

/* For a command with no operand: the directory that the subject's files name. `remedy` says how
 * else to name it. */
int subject_directory(const Subject *subject, const char *remedy, char ret[PATH_MAX], Error *error);
