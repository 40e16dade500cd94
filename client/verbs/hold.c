/* hold, release, and status, which lists the holds too. */
#include "client/cli/command.h"

static const Option hold_options[] = {
    {"for", "TIME", "release the hold after this long, should nobody else do it"},
    {0},
};

static const Option release_options[] = {
    {"all", NULL, "release every hold"},
    {0},
};

static int read_name(const Command *command, char ret[NAME_SIZE], Error *error) {
    const char *name = command_operand(command, 0) ?: "manual";
    if (!name[0] || strlen(name) >= NAME_SIZE)
        return fail(error, EINVAL, "a hold's name must have from 1 to %d bytes", NAME_SIZE - 1);
    text_copy(ret, NAME_SIZE, name);
    return 0;
}

static void describe_holds(Document *doc, const HoldList *holds) {
    FOR_EACH(hold, *holds) {
        const char *end =
            hold->remaining_usec
                ? PATH("ends in %s", DURATION_TEXT(roundup(hold->remaining_usec, SEC)))
                : "lasts until it is released";
        uint64_t age_usec = round_down(hold->age_usec, SEC);
        const char *start = age_usec ? PATH("%s ago", DURATION_TEXT(age_usec)) : "just now";
        doc_fact(doc, "Held by", "%s (began %s, %s)", hold->name, start, end);
    }
}

static void print_reply(Command *command, const HoldsReply *reply) {
    command->doc.compact = true;
    print_json(command, &HoldsReply_schema, reply);
    FOR_EACH(name, reply->released)
        doc_fact(&command->doc, "Released", "%s", *name);
    describe_holds(&command->doc, &reply->hold_times);
    if (reply->holds.n == 0)
        doc_paragraph(&command->doc, "No hold remains.");
}

static int hold(Command *command, Error *error) {
    HoldRequest request = {0};
    SCOPED(HoldsReply) reply = {0};
    int r = read_name(command, request.name, error);
    if (r == 0)
        r = option_duration(&command->arguments, "for", SEC, MAX_HOLD_USEC, &request.duration_usec,
                            error);
    if (r == 0)
        r = CALL(&command->link, Hold, &request, &reply, error);
    if (r == 0)
        print_reply(command, &reply);
    return r;
}

static int release(Command *command, Error *error) {
    ReleaseRequest request = {.all = option_text(&command->arguments, "all")};
    if (request.all && command_operand(command, 0))
        return fail(error, EINVAL, "give either a hold's name or --all");
    SCOPED(HoldsReply) reply = {0};
    int r = request.all ? 0 : read_name(command, request.name, error);
    if (r == 0)
        r = CALL(&command->link, Release, &request, &reply, error);
    if (r < 0)
        return r;
    /* No failure, since an epilog that fails drains its node, and its hold may have run out. */
    if (!request.all && reply.released.n == 0)
        notice("there is no hold named %s, so nothing was released", request.name);
    print_reply(command, &reply);
    return EXIT_DONE;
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

static int show_status(Command *command, Error *error) {
    SCOPED(StatusReply) reply = {0};
    int r = CALL(&command->link, GetStatus, NULL, &reply, error);
    if (r < 0)
        return r;
    const Status *status = &reply.status;
    print_json(command, &Status_schema, status);

    Document *doc = &command->doc;
    doc_fact(doc, "Daemon", "aiotuned %s, pid %u, up %s", status->version, status->pid,
             DURATION_TEXT(round_down(status->uptime_usec, SEC)));
    if (status->state_directory)
        doc_fact(doc, "State", "%s (schema version %u)", status->state_directory,
                 status->schema_version);
    doc_fact(doc, "Mounts", "%u", status->mounts);
    doc_fact(doc, "Jobs", "%s running, %u queued",
             status->running_job ? PATH("job %ju", (uintmax_t)status->running_job) : "none",
             status->queued_jobs);
    describe_holds(doc, &status->hold_times);
    return EXIT_DONE;
}

const Verb status_verb = {
    .name = "status",
    .summary = "Show what the daemon is doing",
    .example = "tunectl status",
    .run = show_status,
};
