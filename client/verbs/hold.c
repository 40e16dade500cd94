/* hold, and its inverse. */
#include "client/calls/holds.h"
#include "client/cli/command.h"

static const Option hold_options[] = {
    {"for", "TIME", "release the hold after this long, should nobody else do it"},
    {0},
};

static const Option release_options[] = {
    {"all", NULL, "release every hold"},
    {0},
};

static int read_name(const Arguments *arguments, char ret[NAME_SIZE], Error *error) {
    const char *name = arguments->operands.n ? arguments->operands.items[0] : "manual";
    if (!name[0] || strlen(name) >= NAME_SIZE)
        return fail(error, EINVAL, "a hold's name must have from 1 to %d bytes", NAME_SIZE - 1);
    text_copy(ret, NAME_SIZE, name);
    return 0;
}

static int print_reply(Command *command, const HoldsReply *reply) {
    if (command->json) {
        print_json(command, &HoldsReply_schema, reply);
        return EXIT_DONE;
    }
    FOR_EACH(name, reply->released)
        printf("Released  %s\n", PRINTABLE(*name));
    holds_print(&reply->hold_times);
    if (reply->holds.n == 0)
        puts("No hold remains.");
    return EXIT_DONE;
}

static int hold(Command *command, Error *error) {
    const Arguments *arguments = &command->arguments;
    HoldRequest request = {0};
    SCOPED(HoldsReply) reply = {0};
    int r = read_name(arguments, request.name, error);
    if (r == 0)
        r = option_duration(arguments, "for", SEC, MAX_HOLD_USEC, &request.duration_usec, error);
    if (r == 0)
        r = CALL(&command->link, Hold, &request, &reply, error);
    if (r < 0)
        return r;
    return print_reply(command, &reply);
}

static int release(Command *command, Error *error) {
    const Arguments *arguments = &command->arguments;
    ReleaseRequest request = {.all = option_text(arguments, "all")};
    if (request.all && arguments->operands.n > 0)
        return fail(error, EINVAL, "give either a hold's name or --all");
    SCOPED(HoldsReply) reply = {0};
    int r = request.all ? 0 : read_name(arguments, request.name, error);
    if (r == 0)
        r = CALL(&command->link, Release, &request, &reply, error);
    if (r < 0)
        return r;
    /* No failure, since an epilog that fails drains its node, and its hold may have run out. */
    if (!request.all && reply.released.n == 0)
        notice("there is no hold named %s, so nothing was released", request.name);
    return print_reply(command, &reply);
}

const Verb hold_verb = {
    .name = "hold",
    .operands = "[NAME]",
    .summary = "Stop the running job, and run none until released",
    .details = "The job goes back into the queue. Holds outlast a restart of the daemon, but not a "
               "reboot. NAME is \"manual\" by default. Repeating a hold replaces its --for.",
    .example = "tunectl hold \"slurm-$SLURM_JOB_ID\" --for 48h",
    .most_operands = 1,
    .options = {hold_options},
    .run = hold,
};

const Verb release_verb = {
    .name = "release",
    .operands = "[NAME]",
    .summary = "Release a hold, or all of them",
    .details = "NAME is \"manual\" by default. If there is no such hold, it says so and exits 0.",
    .example = "tunectl release \"slurm-$SLURM_JOB_ID\"",
    .most_operands = 1,
    .options = {release_options},
    .run = release,
};
