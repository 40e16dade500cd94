/* check measures a drive again; or with --last or --probe, looks at it without measuring. */
#include "client/calls/exports.h"
#include "client/calls/follow.h"
#include "client/cli/consumers.h"
#include "client/cli/mount_name.h"
#include "client/cli/paths.h"
#include "client/print/findings.h"

/* The last part of --timeout is kept for storing the verdict and fetching it. */
#define MOST_RESERVE_USEC (2 * SEC)

#define LATE "cannot run now: the daemon did not answer within the timeout"
#define LATE_AS_JSON "{\"message\": \"" LATE "\", \"error\": \"" TUNER_INTERFACE ".NotNow\"}\n"

static const Option options[] = {
    {"against", "EXPORT",
     "hold the drive against this export of a good host, in place of its own history"},
    {"timeout", "TIME", "return within this time, whatever the drive or the queue does"},
    {"last", NULL, "print the latest verdict, and do no I/O"},
    {"probe", NULL, "only see that each configured mount is there, has room and takes a write"},
    {"accept", NULL, "make this measurement the new normal"},
    {"sustained", NULL, "check a result of sweep --sustained, past the drive's cliff"},
    {0},
};

/* A path on a stalled drive may block us for good, so the daemon's workers look at it instead. */
static bool take_untouched(const char *typed, char ret[PATH_MAX]) {
    if (typed[0] != '/' || strlen(typed) >= PATH_MAX)
        return false;
    text_copy(ret, PATH_MAX, typed);
    path_trim_slashes(ret);
    return true;
}

/* For a mode that measures nothing. */
static int refuse_other_options(const Arguments *arguments, const char *mode, Error *error) {
    const char *const allowed[] = {"", mode, "timeout", "json", "socket", NULL};
    FOR_EACH(given, arguments->given)
        if (!enum_from_name(allowed, given->option->name))
            return fail(error, EINVAL, "--%s measures nothing, so it takes no --%s", mode,
                        given->option->name);
    return 0;
}

/* Says so on stderr, if the mount is configured and its drive is not there. */
static bool report_missing(const Mount *mount) {
    if (!mount->configured || mount->state != MOUNT_MISSING)
        return false;
    notice("%s: %s", mount->name, why_missing(mount));
    return true;
}

/* Adds a problem if the mount is missing, full, or does not take one small write. */
static int probe_mount(Command *command, const Mount *mount, Findings *findings, Error *error) {
    if (mount->state == MOUNT_MISSING) {
        findings_add(findings, SEVERITY_PROBLEM, "missing", NULL, "%s: %s", mount->path,
                     why_missing(mount));
        return 0;
    }
    SCOPED(Findings) found = {0};
    int r = CALL(&command->link, Diagnose, &(PathParameter){mount->path}, &found, error);
    /* A filesystem that has shut down cannot even be looked at. */
    if (r == -ENOTSUP || r == -ENOENT) {
        findings_add(findings, SEVERITY_PROBLEM, CANNOT_WRITE, NULL, "%s", error->message);
        return 0;
    }
    FOR_EACH(finding, found.findings)
        if (streq(finding->code, CANNOT_WRITE) || streq(finding->code, "unchecked"))
            findings_add(findings, finding->severity, finding->code, finding->fix, "%s",
                         finding->message);
    return r;
}

static int probe(Command *command, Error *error) {
    int r = refuse_other_options(&command->arguments, "probe", error);
    if (r < 0)
        return r;
    if (command->arguments.operands.n > 0)
        return fail(error, EINVAL,
                    "--probe looks at the configured mounts; for a directory, run tunectl doctor");
    SCOPED(Findings) findings = {0};
    SCOPED(MountListing) list = {0};
    r = CALL(&command->link, ListMounts, NULL, &list, error);
    FOR_EACH(mount, list.mounts) {
        Error failure;
        int probed = mount->configured ? probe_mount(command, mount, &findings, &failure) : 0;
        if (probed < 0 && r == 0)
            r = fail(error, probed, "%s", failure.message);
    }
    watchdog_stop();
    /* One mount that could not be probed must not hide another's fault. */
    if (r < 0 && !findings_have_problem(&findings))
        return r;
    return print_findings(command, &findings,
                          "No configured mount was found missing, full or failing.");
}

static int fetch_check(Command *command, StudyQuery query, RunList *runs, Error *error) {
    TEXT_SET(query.kind, KIND_CHECK);
    StudyReply reply = {0};
    int r = CALL(&command->link, GetStudy, &query, &reply, error);
    if (r == 0)
        LIST_ADD(*runs)->study = reply.study;
    return r;
}

static int fetch_configured(Command *command, const MountListing *list, RunList *runs,
                            Error *error) {
    int r = 0;
    FOR_EACH(mount, list->mounts)
        if (r == 0 && mount->configured && mount->check.run)
            r = fetch_check(command, (StudyQuery){.path = mount->path}, runs, error);
    if (r == 0 && runs->n == 0)
        return fail(error, ENODATA, "no configured mount has been checked yet; run tunectl check");
    return r;
}

static bool is_meant(const Mount *mount, const char *path, const RunList *runs) {
    if (!path)
        return mount->configured;
    if (streq(mount->path, path) || streq(mount->name, path))
        return true;
    return runs->n > 0 && streq(mount->device.id, runs->items[0].study.device.id);
}

/* A failed check no longer counts once a sweep has shown that the drive works again. */
static bool is_still_bad(const Check *check, const MountListing *list) {
    FOR_EACH(mount, list->mounts)
        if (check->failure[0] && mount->check.run == check->run)
            return mount->fault;
    return check_verdict_is_bad(check->verdict);
}

/* The daemon has these verdicts in memory, so reading them starts no I/O on any drive. */
static int print_last(Command *command, Error *error) {
    const char *typed = command_operand(command, 0);
    char path[PATH_MAX];
    StudyQuery query = {.path = typed ? path : NULL};
    SCOPED(MountListing) list = {0};
    SCOPED(RunList) found = {0};
    int r = refuse_other_options(&command->arguments, "last", error);
    if (r == 0 && typed && !take_untouched(typed, path))
        r = resolve_target(typed, path, &query.device_number, error);
    if (r == 0)
        r = CALL(&command->link, ListMounts, NULL, &list, error);
    if (r < 0)
        return r;
    r = typed ? fetch_check(command, query, &found, error)
              : fetch_configured(command, &list, &found, error);
    watchdog_stop();

    int status = EXIT_DONE;
    FOR_EACH(mount, list.mounts) {
        if (!is_meant(mount, query.path, &found))
            continue;
        if (mount->fault)
            notice("%s is failing: %s", mount->name, mount->fault);
        if (mount->fault || (!typed && report_missing(mount)))
            status = EXIT_PROBLEM;
    }
    if (r < 0 && (r != -ENODATA || status == EXIT_DONE))
        return r;
    FOR_EACH(run, found)
        if (is_still_bad(&run->study.check, &list))
            status = EXIT_PROBLEM;
    print_runs(command, &found, !typed);
    return status;
}

static int find_directory(Command *command, char ret[PATH_MAX], Error *error) {
    const char *typed = command_operand(command, 0);
    if (option_text(&command->arguments, "timeout") && take_untouched(typed, ret))
        return 0;
    int r = resolve_directory_or_mount(&command->link, typed, "check", ret, NULL, error);
    /* A filesystem that has shut down answers nothing, and that is for the check to find. */
    if (r == -EIO)
        return resolve_target(typed, ret, &(uint64_t){0}, error);
    return r;
}

/* Keeps the results that the daemon could choose, with any mount's section or none. */
static int read_reference(Command *command, const char *file, const WorkloadOptions *workload,
                          Export *ret, Error *error) {
    SCOPED(MountListing) list = {0};
    int r = CALL(&command->link, ListMounts, NULL, &list, error);
    if (r < 0)
        return r;
    AUTO_FREE Choice *choices = must(calloc(list.mounts.n + 1, sizeof *choices));
    Query query = {.workload = *workload, .job_scope = JOB_SCOPE_ANY};
    size_t n = 0;
    choices[n++] = (Choice){.query = query, .takes_other_knobs = true};
    FOR_EACH(mount, list.mounts)
        if (mount->configured)
            choices[n++] = (Choice){
                .query = query, .section = mount_section(mount), .takes_other_knobs = true};
    return export_read_narrowed(file, choices, n, ret, error);
}

/* The words of a program are not stored, so its check has to be given them again. */
static int match_program(const Command *command, WorkloadOptions *workload, Error *error) {
    FOR_EACH_CONSUMER(consumer)
        if (consumer->runs_in_client && command->program.n > 0 && !workload->consumer[0])
            TEXT_SET(workload->consumer, consumer->name);
    bool runs_here = consumer_find(workload->consumer)->runs_in_client;
    if (runs_here && command->program.n == 0)
        return fail(error, EINVAL,
                    "a tuned command is not stored, so give it again, as in \"tunectl check "
                    "/mnt/nvme --name NAME --cold PATH -- COMMAND...\"");
    if (!runs_here && command->program.n > 0)
        return fail(error, EINVAL, "a check for %s runs no command", workload->consumer);
    return 0;
}

/* The jobs are to have ended by `deadline_usec`, unless that is 0. */
static int submit(Command *command, uint64_t deadline_usec, CheckReply *ret, Error *error) {
    const Arguments *arguments = &command->arguments;
    char path[PATH_MAX];
    CheckRequest request = {.path = arguments->operands.n ? path : NULL,
                            .accept = option_text(arguments, "accept")};
    CLEANUP(subject_done) Subject subject = {0};
    int r = subject_read(arguments, &subject, error);
    if (r == 0)
        r = match_program(command, &subject.workload, error);
    request.workload = subject.workload;
    request.inputs = subject.inputs;
    TEXT_SET(request.label, command->label);
    SCOPED(Export) against = {0};
    const char *file = option_text(arguments, "against");
    if (r == 0 && file)
        r = read_reference(command, file, &request.workload, &against, error);
    request.against = against;
    if (r == 0 && request.path)
        r = find_directory(command, path, error);
    if (r < 0)
        return r;
    if (deadline_usec)
        request.timeout_usec = MAX(less_by(deadline_usec, now_usec()), MIN_CHECK_TIMEOUT_USEC);
    follow_catch_interrupt();
    r = CALL(&command->link, Check, &request, ret, error);
    /* A database that does not answer says nothing of the drive that is checked. */
    return r == -ETIMEDOUT && deadline_usec ? -EBUSY : r;
}

/* A drive that cannot be measured fails the job, and that is the worst verdict rather than none. */
static int follow_check(Command *command, const Job *queued, bool own, RunList *runs,
                        Error *error) {
    SCOPED(Job) job = {0};
    const ClientOps *client = client_of(consumer_of(&queued->workload));
    int r = client->attend ? client->attend(command, queued, &job, error)
                           : follow_job(command, queued->id, own, &job, error);
    if (job.runs.n > 0)
        job.state = JOB_DONE;
    return r < 0 ? r : collect_runs(command, &job, runs, error);
}

static int measure(Command *command, uint64_t deadline_usec, Error *error) {
    bool is_for_all = command->arguments.operands.n == 0;
    SCOPED(MountListing) list = {0};
    int r = is_for_all ? CALL(&command->link, ListMounts, NULL, &list, error) : 0;
    bool missing = false;
    FOR_EACH(mount, list.mounts)
        missing |= report_missing(mount);
    SCOPED(CheckReply) reply = {0};
    if (r == 0)
        r = submit(command, deadline_usec, &reply, error);
    /* A missing drive is a verdict, even if nothing else can be measured now. */
    if (r < 0 && !(missing && (r == -ENODATA || r == -EBUSY)))
        return r;

    SCOPED(RunList) found = {0};
    int status = EXIT_DONE;
    FOR_EACH(job, reply.jobs) {
        if (reply.joined)
            notice("joining job %ju, which is the same check", (uintmax_t)job->id);
        r = follow_check(command, job, !job->unattended && !reply.joined, &found, error);
        if (r < 0 && ((reply.jobs.n == 1 && !missing) || r == -EINTR))
            return r;
        /* One mount's trouble does not cost the others their verdicts. */
        if (r < 0) {
            notice("%s", error->message);
            status = r == -EBUSY && status != EXIT_FAILED ? EXIT_NOT_NOW : EXIT_FAILED;
        }
    }
    watchdog_stop();
    FOR_EACH(run, found) {
        if (check_verdict_is_bad(run->study.check.verdict))
            status = EXIT_PROBLEM;
        else if (deadline_usec && check_verdict_is_open(run->study.check.verdict) &&
                 status == EXIT_DONE)
            status = EXIT_NOT_NOW;
    }
    print_runs(command, &found, is_for_all);
    return missing ? EXIT_PROBLEM : status;
}

static int run(Command *command, Error *error) {
    uint64_t timeout_usec = 0;
    int r = option_duration(&command->arguments, "timeout", SEC, DAY, &timeout_usec, error);
    if (r < 0)
        return r;

    uint64_t deadline_usec = 0;
    if (timeout_usec) {
        uint64_t reserve_usec = MIN(timeout_usec / 4, MOST_RESERVE_USEC);
        deadline_usec = now_usec() + timeout_usec - reserve_usec;
        watchdog_start(timeout_usec - reserve_usec / 4, command->json ? LATE_AS_JSON : "",
                       "tunectl: " LATE "\n", EXIT_NOT_NOW);
    }
    if (option_text(&command->arguments, "last"))
        r = print_last(command, error);
    else if (option_text(&command->arguments, "probe"))
        r = probe(command, error);
    else
        r = measure(command, deadline_usec, error);
    watchdog_stop();
    return r;
}

const Verb check_verb = {
    .name = "check",
    .operands = "[DIR|NAME]",
    .summary = "Tell whether a drive has become slower",
    .details =
        "It measures the recommended setting again for up to 5 s (a database for longer), and a "
        "drive that looks slow for up to a minute. It exits 5 if the drive is slow, failing, full "
        "or stalled. With no directory or name, it checks each configured mount once that is idle, "
        "and exits 5 for a missing one too. For a sustained result it first writes past the "
        "drive's cliff, if that is within 2 GiB or --sustained is given. With --timeout it leaves "
        "no job queued, and exits 6 if it could not run now, as under a hold.",
    .example = "tunectl check /mnt/nvme --timeout 20s",
    .most_operands = 1,
    .options = {options, label_options, workload_options},
    .takes_consumers = true,
    .runs_program = true,
    .chooses_result = true,
    .run = run,
};
