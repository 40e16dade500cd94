#include "client/calls/follow.h"
#include "client/calls/label.h"
#include "client/calls/mount_jobs.h"
#include "client/verbs/mounts.h"

#define POLL_USEC (250 * MSEC)

static const Option options[] = {
    {"timeout", "TIME", "wait this long for mounts that are late (30s)"},
    {"force", NULL, "sweep even if there is a fresh result, a seed or a drive of the same kind"},
    {"unless-held", NULL, "if a sweep is needed and jobs are held, exit 6 and leave none queued"},
    {0},
};

static int make_request(Command *command, AutotuneRequest *request, Error *error) {
    FOR_EACH(name, command->arguments.operands)
        strings_add(&request->names, *name);
    request->unless_held = option_text(&command->arguments, "unless-held");
    request->force = option_text(&command->arguments, "force");
    int r = label_read(&command->arguments, request->label, error);
    if (r < 0)
        return r;
    return mount_jobs_describe(command, request, error);
}

static int ask(Command *command, const AutotuneRequest *request, MountsReply *ret, Error *error) {
    return CALL(&command->link, Autotune, request, ret, error);
}

static Mount *find_mount(const MountListing *reply, const char *name) {
    FOR_EACH(mount, reply->mounts)
        if (streq(mount->name, name))
            return mount;
    return NULL;
}

/* Asks again for this mount alone: the others' jobs, which may have failed or been forced, must not
 * be queued twice. */
static int ask_again(Command *command, const AutotuneRequest *request, Mount *mount, Error *error) {
    AutotuneRequest one = *request;
    char *name = mount->name;
    one.names = (StringList){.items = &name, .n = 1};
    SCOPED(MountsReply) reply = {0};
    int r = ask(command, &one, &reply, error);
    if (r < 0 || reply.mounts.n == 0)
        return r;
    Mount_clear(mount);
    *mount = reply.mounts.items[0];
    reply.mounts.items[0] = (Mount){0};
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
        for (size_t i = 0; r == 0 && i < queued->mounts.n; i++) {
            Mount *mount = &queued->mounts.items[i];
            const Mount *present = find_mount(&now, mount->name);
            if (mount->state == MOUNT_MISSING && present && present->state != MOUNT_MISSING)
                r = ask_again(command, request, mount, error);
        }
        if (r < 0)
            return r;
    }
    return 0;
}

/* Puts the outcome of the mount's job in place of what it had. Returns EXIT_FAILED if it failed. */
static int wait_for_job(Command *command, Mount *mount, Error *error) {
    SCOPED(Job) job = {0};
    SCOPED(RunsReply) found = {0};
    if (mount->message)
        notice("%s: %s", mount->name, mount->message);
    free(TAKE(mount->message));
    int r = follow_job(command, mount->job, &job, error);
    if (r < 0)
        return r;
    mount->job = 0;
    mount->job_state = 0;
    r = collect_runs(command, &job, &found.runs, error);
    if (r == -EBUSY)
        return r;
    if (r < 0 || found.runs.n == 0) {
        mount->message = must(strdup(r < 0 ? error->message : "its run has been forgotten"));
        return EXIT_FAILED;
    }

    Result *result = &found.runs.items[0].result;
    Result *answer = mount_own_answer(mount) ?: LIST_ADD(mount->answers);
    if (answer->pinned) {
        notice("%s: stored run %ju, but the pinned run %ju stays the answer", mount->name,
               (uintmax_t)result->run, (uintmax_t)answer->run);
        return EXIT_DONE;
    }
    Result_clear(answer);
    *answer = *result;
    *result = (Result){0};
    mount->state = MOUNT_TUNED;
    free(TAKE(mount->fault));
    return EXIT_DONE;
}

static int wait_for_jobs(Command *command, MountsReply *queued, Error *error) {
    int status = EXIT_DONE;
    FOR_EACH(mount, queued->mounts) {
        int r = mount->job ? wait_for_job(command, mount, error) : EXIT_DONE;
        if (r < 0)
            return r;
        status = MAX(status, r);
    }
    return status;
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
        r = ask(command, &request, &reply, error);
    if (r == 0)
        r = wait_for_mounts(command, &request, start_usec + timeout_usec, &reply, error);
    if (r < 0)
        return r;
    int status = wait_for_jobs(command, &reply, error);
    if (status < 0)
        return status;

    if (!command->json)
        print_mounts(reply.mounts.items, reply.mounts.n);
    else
        print_json(command, &MountsReply_schema, &reply);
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
               "new drive of a known "
               "model are verified briefly. Anything else is swept once it is idle. It exits 1 if "
               "any mount is left without a fresh answer.",
    .example = "tunectl autotune --timeout 1min",
    .most_operands = MAX_PAGE,
    .options = {options, label_options},
    .run = run,
};
