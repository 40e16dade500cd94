/* hold, and its inverse. */
#include "client/cli/command.h"

static int set_hold(Command *command, const char *method, Error *error) {
    const char *name =
        command->arguments.operands.n ? command->arguments.operands.items[0] : "manual";
    HoldParameter parameter;
    if (!name[0] || strlen(name) >= sizeof parameter.name)
        return fail(error, EINVAL, "a hold's name must have from 1 to %zu bytes",
                    sizeof parameter.name - 1);
    TEXT_SET(parameter.name, name);
    SCOPED(HoldsReply) reply = {0};
    int r = CALL(&command->link, method, HoldParameter, &parameter, HoldsReply, &reply, error);
    if (r < 0)
        return r;
    if (command->json)
        return print_json(command, &HoldsReply_schema, &reply, error);
    FOR_EACH(hold, reply.holds)
        printf("Held by %s\n", PRINTABLE(*hold));
    if (reply.holds.n == 0)
        puts("No hold remains.");
    return EXIT_DONE;
}

static int hold(Command *command, Error *error) {
    return set_hold(command, "Hold", error);
}

static int release(Command *command, Error *error) {
    return set_hold(command, "Release", error);
}

const Verb hold_verb = {
    .name = "hold",
    .operands = "[NAME]",
    .summary = "Stop the running job, and run none until released",
    .details = "The job goes back into the queue. Holds outlast a restart of the daemon, but not a "
               "reboot.\n"
               "NAME is \"manual\" by default.",
    .example = "tunectl hold \"slurm-$SLURM_JOB_ID\"",
    .most_operands = 1,
    .run = hold,
};

const Verb release_verb = {
    .name = "release",
    .operands = "[NAME]",
    .summary = "Release a hold",
    .example = "tunectl release \"slurm-$SLURM_JOB_ID\"",
    .most_operands = 1,
    .run = release,
};
