#include "client/calls/follow.h"
#include "client/cli/paths.h"
#include "client/print/study.h"

static const Option options[] = {
    {"accept", NULL, "make this measurement the new normal"},
    {0},
};

/* A drive that cannot be measured fails the job, and that is the worst verdict rather than none. */
static int follow_check(Command *command, uint64_t id, bool own, RunList *runs, Error *error) {
    SCOPED(Job) job = {0};
    int r = follow_or_cancel(command, id, own, &job, error);
    if (r < 0)
        return r;
    if (job.runs.n > 0)
        return fetch_runs(command, &job, runs, error);
    return collect_runs(command, &job, runs, error);
}

static int submit(Command *command, CheckReply *ret, Error *error) {
    const Arguments *arguments = &command->arguments;
    char path[PATH_MAX];
    CheckRequest request = {.path = arguments->operands.n ? path : NULL,
                            .accept = option_text(arguments, "accept")};
    int r = workload_options_read(arguments, &request.workload, error);
    if (r == 0 && request.path)
        r = resolve_directory(arguments->operands.items[0], "check", path, error);
    /* A filesystem that has shut down answers nothing, and that is for the check to find. */
    if (r == -EIO)
        r = resolve_target(arguments->operands.items[0], path, &(uint64_t){0}, error);
    if (r < 0)
        return r;
    follow_catch_interrupt();
    return CALL(&command->link, "Check", CheckRequest, &request, CheckReply, ret, error);
}

static int run(Command *command, Error *error) {
    SCOPED(CheckReply) reply = {0};
    int r = submit(command, &reply, error);
    if (r < 0)
        return r;

    SCOPED(RunsReply) found = {0};
    ExitStatus status = EXIT_DONE;
    FOR_EACH(job, reply.jobs) {
        if (reply.joined)
            notice("joining job %ju, which is the same check", (uintmax_t)job->id);
        r = follow_check(command, job->id, !job->unattended && !reply.joined, &found.runs, error);
        if (r < 0 && (reply.jobs.n == 1 || r == -EINTR))
            return r;
        /* One mount's trouble does not cost the others their verdicts. */
        if (r < 0) {
            notice("%s", error->message);
            status = EXIT_FAILED;
        }
    }
    FOR_EACH(run, found.runs)
        if (check_verdict_is_bad(run->study.check.verdict))
            status = EXIT_PROBLEM;
    r = print_runs(command, &found.runs, command->arguments.operands.n == 0, error);
    return r < 0 ? r : (int)status;
}

const Verb check_verb = {
    .name = "check",
    .operands = "[DIR]",
    .summary = "Tell in 5 s whether a drive has become slower",
    .details = "It measures the recommended setting again, writing at most 1 GiB, and exits 5 on a "
               "sudden\n"
               "drop, a steady decline or a drive that fails. Without DIR, it checks each "
               "configured mount\n"
               "once that is idle. For a sustained result it first writes past the drive's cliff, "
               "if that\n"
               "is within 2 GiB or --sustained is given.",
    .example = "tunectl check /mnt/nvme",
    .most_operands = 1,
    .options = {options, workload_options},
    .run = run,
};
