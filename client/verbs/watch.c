#include "client/calls/follow.h"

static int run(Command *command, Error *error) {
    SCOPED(RunsReply) found = {0};
    uint64_t id = 0;
    follow_catch_interrupt();
    int r = operand_id(&command->arguments, "job", &id, error);
    if (r == 0)
        r = follow_to_runs(command, id, false, &found.runs, error);
    if (r == 0)
        print_runs(command, &found.runs, false);
    return r;
}

const Verb watch_verb = {
    .name = "watch",
    .operands = "JOB",
    .summary = "Follow a job, and print its result",
    .details = "JOB is a job's number, as in tunectl jobs, and not a run's. Ctrl-C leaves the job "
               "running.",
    .example = "tunectl watch 12",
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
