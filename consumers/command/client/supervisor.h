/* One run of the user's command, in a process of its own that sets it up, times it and clears up
 * after it. That process outlives tunectl, so every way out is the same one: its lifeline closes.
 */
#pragma once

#include "consumers/command/client/output.h"
#include "model/result.h"

/* What every run has in common. None of it leaves tunectl. */
typedef struct Recipe {
    LIST(const char *) words;
    const char *prepare; /* For a shell, or NULL. */
    StringList cold_paths;
    const char *directory;
    const regex_t *pattern; /* NULL if the score is the time. */
} Recipe;

/* It lies in memory that tunectl shares with the supervisor. */
typedef struct RunReport {
    bool is_complete;
    pid_t group;     /* Of the program that is running, or 0. */
    int start_error; /* The errno of a program that could not be started. */
    int result;      /* A failure here is not the setting's, and ends the job. */
    Error error;
    TrialOutcome outcome; /* Its end is 0 if the run was called off. */
    Output output;
} RunReport;

typedef struct Supervisor {
    pid_t pid;
    int lifeline; /* It is readable once the supervisor has ended. */
    const TrialOrder *order;
    RunReport *report;
} Supervisor;

int supervisor_start(const Recipe *recipe, const TrialOrder *order, Supervisor *ret, Error *error);

/* Stops the run if it is still going, and waits until all is cleared up. */
int supervisor_finish(Supervisor *supervisor, TrialOutcome *ret, char ret_tail[TAIL_SIZE],
                      Error *error);
