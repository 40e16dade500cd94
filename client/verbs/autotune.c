#include "client/calls/exports.h"
#include "client/calls/follow.h"
#include "client/cli/consumers.h"

#define POLL_USEC (250 * MSEC)

static const Option options[] = {
    {"timeout", "TIME", "wait this long for mounts that are late (30s)"},
    {"force", NULL, "sweep even if there is a fresh result, a seed or a drive of the same kind"},
    {"unless-held", NULL, "if a sweep is needed and jobs are held, exit 6 and leave none queued"},
    {0},
};

static void add_job(const Mount *mount, AutotuneRequest *request) {
    const Option *tables[MAX_OPTION_TABLES] = {workload_options};
    consumer_add_option_tables(tables);
    CLEANUP(arguments_done) Arguments arguments = {0};
    CLEANUP(subject_done) Subject subject = {0};
    Error error;
    if (arguments_add_words(&arguments, &mount->job_options, tables, &error) < 0 ||
        subject_read(&arguments, &subject, &error) < 0) {
        notice("[mount %s]: %s", mount->name, error.message);
        return;
    }
    MountJob *job = LIST_ADD(request->jobs);
    TEXT_SET(job->name, mount->name);
    must_succeed(schema_copy(&Inputs_schema, &subject.inputs, &job->inputs));
}

static void add_seed(const Mount *mount, AutotuneRequest *request) {
    Section section = mount_section(mount);
    FOR_EACH(job, request->jobs)
        if (streq(job->name, mount->name))
            consumer_identify(&job->inputs, &section.workload);
    Choice choice = choice_for_section(section);
    MountSeed seed = {.name = ""};
    TEXT_SET(seed.name, mount->name);
    Error error;
    if (export_read_narrowed(mount->seed, &choice, 1, &seed.export, &error) < 0)
        notice("[mount %s]: its seed is not used: %s", mount->name, error.message);
    else
        *LIST_ADD(request->seeds) = seed;
}

/* The daemon reads no file that a section names, so the request describes each mount's job and
 * seed. What cannot be read is reported and left out, and costs no other mount its answer. */
static int make_request(Command *command, AutotuneRequest *request, Error *error) {
    FOR_EACH(name, command->arguments.operands)
        strings_add(&request->names, *name);
    request->unless_held = option_text(&command->arguments, "unless-held");
    request->force = option_text(&command->arguments, "force");
    TEXT_SET(request->label, command->label);

    SCOPED(MountListing) list = {0};
    int r = CALL(&command->link, ListMounts, NULL, &list, error);
    FOR_EACH(mount, list.mounts) {
        if (request->names.n > 0 && !string_list_has(&request->names, mount->name))
            continue;
        if (mount_reads_files(mount))
            add_job(mount, request);
        if (mount->seed)
            add_seed(mount, request);
    }
    return r;
}

static bool has_appeared(const MountListing *list, const char *name) {
    FOR_EACH(mount, list->mounts)
        if (streq(mount->name, name))
            return mount->state != MOUNT_MISSING;
    return false;
}

/* Asks again for this mount alone: the others' jobs, which may have failed or been forced, must not
 * be queued twice. */
static int ask_again(Command *command, const AutotuneRequest *request, Mount *mount, Error *error) {
    AutotuneRequest one = *request;
    char *name = mount->name;
    one.names = (StringList){.items = &name, .n = 1};
    SCOPED(MountsReply) reply = {0};
    int r = CALL(&command->link, Autotune, &one, &reply, error);
    if (r < 0 || reply.mounts.n == 0)
        return r;
    Mount_clear(mount);
    *mount = TAKE_STRUCT(reply.mounts.items[0]);
    return 0;
}

static bool any_is_missing(const MountsReply *reply) {
    FOR_EACH(mount, reply->mounts)
        if (mount->state == MOUNT_MISSING)
            return true;
    return false;
}

/* Waits until no configured mount is missing, or the time is up. The others' jobs run meanwhile. */
static int wait_for_mounts(Command *command, const AutotuneRequest *request, uint64_t deadline_usec,
                           MountsReply *queued, Error *error) {
    while (any_is_missing(queued) && now_usec() < deadline_usec) {
        usleep((useconds_t)MIN(POLL_USEC, less_by(deadline_usec, now_usec())));
        SCOPED(MountListing) now = {0};
        int r = CALL(&command->link, ListMounts, NULL, &now, error);
        FOR_EACH(mount, queued->mounts)
            if (r == 0 && mount->state == MOUNT_MISSING && has_appeared(&now, mount->name))
                r = ask_again(command, request, mount, error);
        if (r < 0)
            return r;
    }
    return 0;
}

/* Puts the outcome of the mount's job in place of what it had. Returns EXIT_FAILED if it failed. */
static int wait_for_job(Command *command, Mount *mount, Error *error) {
    SCOPED(Job) job = {0};
    SCOPED(RunList) found = {0};
    if (mount->message)
        notice("%s: %s", mount->name, mount->message);
    free(TAKE(mount->message));
    int r = follow_job(command, mount->job, false, &job, error);
    if (r < 0)
        return r;
    mount->job = 0;
    mount->job_state = 0;
    r = collect_runs(command, &job, &found, error);
    if (r == -EBUSY)
        return r;
    if (r < 0 || found.n == 0) {
        mount->message = must(strdup(r < 0 ? error->message : "its run has been forgotten"));
        return EXIT_FAILED;
    }

    Result *result = &found.items[0].result;
    Result *answer = mount_own_answer(mount) ?: LIST_ADD(mount->answers);
    if (answer->pinned) {
        notice("%s: stored run %ju, but the pinned run %ju stays the answer", mount->name,
               (uintmax_t)result->run, (uintmax_t)answer->run);
        return EXIT_DONE;
    }
    Result_clear(answer);
    *answer = TAKE_STRUCT(*result);
    mount->state = MOUNT_TUNED;
    free(TAKE(mount->fault));
    return EXIT_DONE;
}

/* Says on stderr what is wrong with the mount, and returns whether it has a fresh answer. */
static bool remark_on(Mount *mount) {
    const Result *answer = mount_own_answer(mount) ?: &(Result){0};
    FOR_EACH(warning, answer->warnings)
        if (streq(warning->code, "slow_for_kind"))
            notice("warning: %s is slow for its kind: %s", mount->name, warning->message);
    const char *why = mount->message ?: mount->fault;
    if (mount->state == MOUNT_TUNED) {
        if (why)
            notice("%s keeps its earlier answer: %s", mount->name, why);
        return true;
    }
    if (!why && answer->pinned && answer->stale_reasons.n > 0)
        notice("%s (%s) is stale: %s; run %ju is pinned, so see tunectl pin --clear", mount->name,
               mount->path, answer->stale_reasons.items[0], (uintmax_t)answer->run);
    else
        notice("%s (%s) is %s: %s", mount->name, mount->path, mount_state_names[mount->state],
               why ?: "no reason is known");
    return false;
}

static int run(Command *command, Error *error) {
    uint64_t timeout_usec = 30 * SEC;
    uint64_t start_usec = now_usec();
    SCOPED(AutotuneRequest) request = {0};
    SCOPED(MountsReply) reply = {0};
    int r = option_duration(&command->arguments, "timeout", 0, DAY, &timeout_usec, error);
    if (r == 0)
        r = make_request(command, &request, error);
    if (r == 0)
        r = CALL(&command->link, Autotune, &request, &reply, error);
    if (r == 0)
        r = wait_for_mounts(command, &request, start_usec + timeout_usec, &reply, error);
    if (r < 0)
        return r;
    int status = EXIT_DONE;
    FOR_EACH(mount, reply.mounts) {
        r = mount->job ? wait_for_job(command, mount, error) : EXIT_DONE;
        if (r < 0)
            return r;
        status = MAX(status, r);
    }

    print_json(command, &MountsReply_schema, &reply);
    mounts_list(&command->doc, &reply.mounts);
    if (reply.mounts.n == 0)
        notice("no mount is configured; add a [mount NAME] section to /etc/aiotune/aiotune.conf");
    FOR_EACH(mount, reply.mounts)
        if (!remark_on(mount))
            status = EXIT_FAILED;
    return status;
}

const Verb autotune_verb = {
    .name = "autotune",
    .operands = "[NAME...]",
    .summary = "Give each configured mount, or those named, a fresh answer",
    .details = "A fresh result is reused with no I/O. A seed, an array that was made again and a "
               "new drive of a known model are verified briefly. Anything else is swept once it is "
               "idle. It exits 1 if any mount is left without a fresh answer.",
    .example = "tunectl autotune --timeout 1min",
    .most_operands = MAX_PAGE,
    .options = {options, label_options},
    .run = run,
};
