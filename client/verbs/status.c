#include "client/calls/holds.h"
#include "client/cli/command.h"
#include "client/document/wrap.h"

static int run(Command *command, Error *error) {
    SCOPED(StatusReply) reply = {0};
    const Status *status = &reply.status;
    int r = CALL(&command->link, GetStatus, NULL, &reply, error);
    if (r < 0)
        return r;
    if (command->json) {
        print_json(command, &Status_schema, status);
        return EXIT_DONE;
    }

    printf("Daemon    aiotuned %s, pid %u, up %s\n", PRINTABLE(status->version), status->pid,
           DURATION_TEXT(round_down(status->uptime_usec, SEC)));
    if (status->state_directory)
        print_labelled(stdout, "State", "%s (schema version %u)", status->state_directory,
                       status->schema_version);
    printf("Mounts    %u\n", status->mounts);
    if (status->running_job)
        printf("Jobs      job %ju running, %u queued\n", (uintmax_t)status->running_job,
               status->queued_jobs);
    else
        printf("Jobs      none running, %u queued\n", status->queued_jobs);
    holds_print(&status->hold_times);
    return EXIT_DONE;
}

const Verb status_verb = {
    .name = "status",
    .summary = "Show what the daemon is doing",
    .example = "tunectl status",
    .run = run,
};
