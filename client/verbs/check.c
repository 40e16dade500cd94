#include "client/calls/follow.h"
#include "client/cli/paths.h"
#include "client/print/study.h"

static const Option options[] = {
    {"accept", NULL, "make this measurement the new normal"},
    {0},
};

static int run(Command *command, Error *error) {
    const Arguments *arguments = &command->arguments;
    char path[PATH_MAX];
    CheckRequest request = {.path = arguments->operands.n ? path : NULL,
                            .accept = option_text(arguments, "accept")};
    SCOPED(JobsReply) reply = {0};
    SCOPED(RunsReply) found = {0};
    int r = workload_options_read(arguments, &request.workload, error), failures = 0;
    if (r == 0 && request.path)
        r = resolve_directory(arguments->operands.items[0], "check", path, error);
    follow_catch_interrupt();
    if (r == 0)
        r = CALL(&command->link, "Check", CheckRequest, &request, JobsReply, &reply, error);
    if (r < 0)
        return r;
    FOR_EACH(job, reply.jobs) {
        r = follow_to_runs(command, job->id, !job->unattended, &found.runs, error);
        if (r < 0 && (reply.jobs.n == 1 || r == -EINTR))
            return r;
        if (r < 0 && ++failures)
            notice("%s", error->message);
    }

    bool slow = false;
    FOR_EACH(run, found.runs)
        slow |= check_verdict_is_bad(run->study.check.verdict);
    r = print_runs(command, &found.runs, !request.path, error);
    return r < 0 ? r : slow ? EXIT_PROBLEM : failures ? EXIT_FAILED : EXIT_DONE;
}

const Verb check_verb = {
    .name = "check",
    .operands = "[DIR]",
    .summary = "Tell in 5 s whether a drive has become slower",
    .details =
        "It measures the recommended setting again, writing at most 1 GiB, and exits 5 on a sudden "
        "drop\n"
        "or a steady decline. Without DIR, it checks each configured mount once that is idle.",
    .example = "tunectl check /mnt/nvme",
    .most_operands = 1,
    .options = {options, workload_options},
    .run = run,
};
