/* The PostgreSQL programs that are installed. This reads files, so the daemon never calls it. */
#pragma once

#include "consumers/postgres/settings.h"

/* These two run none of the programs. -ENOENT if there is no server, with an error that says what
 * to install. */
int installed_examine(const char *bindir, Program *ret, Error *error);

/* Looks in the usual places and on $PATH, for this version; or with 0, for the newest, of those
 * that are supported if there are any. `ret_other_major` gets one that was passed over, or 0. */
int installed_find(uint32_t major, Program *ret, uint32_t *ret_other_major, Error *error);

enum { EXIT_NOT_RUN = 127 };

/* For a child process: runs one of the programs, with nothing of this one's environment. */
_Noreturn void installed_exec(const char *const *arguments);

/* Runs the server program to its end, and gives what it printed. Root runs it as `user`. */
int installed_ask(const char *const *arguments, uid_t user, char **ret, Error *error);

/* The same, for the one word that postgres -C prints. */
int installed_ask_value(const char *const *arguments, uid_t user, char ret[KNOB_TEXT_SIZE],
                        Error *error);

/* Asks the server which settings it has, and fails unless it has all that its version should. */
int installed_check_names(const Program *server, Error *error);
