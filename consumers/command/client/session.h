/* tunectl's part in a job: it runs each order, and remembers the settings that went wrong. */
#pragma once

#include "client/cli/command.h"
#include "consumers/command/client/supervisor.h"

/* --cold and --prepare. */
extern const Option run_options[];

/* A setting of which no run has finished, or one has failed. */
typedef struct Mishap {
    Setting setting;
    TrialEnd end;
    char reason[96];
    char tail[TAIL_SIZE];
} Mishap;

typedef struct Session {
    Recipe recipe;
    const KnobSet *knobs; /* If set, an order of other knobs is refused. */
    Link link;            /* For the outcomes, as the command's own carries the orders. */
    int guard;
    LIST(Mishap) mishaps;
    SettingList finished;
} Session;

#define SESSION_NONE ((Session){.link.fd = -1, .guard = -1})

/* Reads the command's words and run_options. The session borrows them and the directory. */
int session_read(const Command *command, const char *directory, Session *session, Error *error);
void session_done(Session *session);

/* -EPERM if the knobs need root. */
int session_check_rights(const KnobSet *knobs, Error *error);

/* As follow_job(). It then tells on stderr of the mishaps. */
int session_attend(Session *session, Command *command, uint64_t job, Job *ret, Error *error);
