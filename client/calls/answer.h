/* Asking the daemon for a recommendation. */
#pragma once

#include "client/calls/subject.h"
#include "client/cli/command.h"

/* Calls the method that the knobs of the query's consumer need. */
int answer_ask(Command *command, const Query *query, Result *ret, Error *error);

/* For a path or a name as the user typed it, and the command's workload options. With an `engine`,
 * only its results count. */
int answer_get(Command *command, const char *typed, Engine engine, Result *ret, Error *error);

/* The same, with the options already read. */
int answer_for_subject(Command *command, const char *typed, const Subject *subject, Engine engine,
                       Result *ret, Error *error);

/* As answer_get(), for a verb that explains a result and gives no advice. If nothing answers and
 * the options leave it open, it takes any job's result, or any other consumer's. */
int answer_to_explain(Command *command, const char *typed, Result *ret, Error *error);

/* The registered mount on that device: the one at `typed`, else the first. Zeros if there is none.
 */
int answer_find_mount(Command *command, const char *typed, const Device *device, Mount *ret,
                      Error *error);

/* Tells on stderr why the result is stale, and with `warnings` those too. Returns the exit status.
 */
ExitStatus answer_remark(const Result *result, bool warnings);
