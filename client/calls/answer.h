/* Asking the daemon for a recommendation. */
#pragma once

#include "client/cli/consumers.h"

/* Calls the method that the knobs of the query's consumer need. */
int answer_ask(Command *command, const Query *query, Result *ret, Error *error);

/* For a path or a name as the user typed it. Where the job has no fresh result of its own, its
 * consumer may work one out from the drive's others. */
int answer_get(Command *command, const char *typed, const Subject *subject, Result *ret,
               Error *error);

/* The same, from what answer_files_read() gave for the command's --from. */
int answer_get_exported(const Command *command, const Export *export, const Subject *subject,
                        Result *ret, Error *error);

/* Both of those in one, for a verb that takes answer_file_options. */
int answer_get_from(Command *command, const char *typed, const Subject *subject, Result *ret,
                    Error *error);

/* The run behind the answer for the command's options, for a verb that explains it and gives no
 * advice. If nothing answers and the options leave it open, it takes any job's result, or any other
 * consumer's. From a file, the run has nothing but its result. */
int answer_get_run(Command *command, const char *typed, bool trials, RunReply *ret, Error *error);

/* Tells on stderr why the result is stale, and any `warnings`. Returns the exit status. */
ExitStatus answer_remark(const Result *result, bool warnings);
