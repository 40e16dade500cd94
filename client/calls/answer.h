/* Asking the daemon for a recommendation. */
#pragma once

#include "client/cli/consumers.h"

/* Calls the method that the knobs of the query's consumer need. */
int answer_ask(Command *command, const Query *query, Result *ret, Error *error);

/* For a path or a name as the user typed it. */
int answer_get(Command *command, const char *typed, const Subject *subject, Result *ret,
               Error *error);

/* The run behind the answer for the command's options, for a verb that explains it and gives no
 * advice. If nothing answers and the options leave it open, it takes any job's result, or any other
 * consumer's. */
int answer_get_run(Command *command, const char *typed, bool trials, RunReply *ret, Error *error);

/* Tells on stderr why the result is stale, and any `warnings`. Returns the exit status. */
ExitStatus answer_remark(const Result *result, bool warnings);
