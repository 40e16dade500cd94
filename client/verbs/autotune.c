#include "client/calls/follow.h"
#include "client/calls/mount_jobs.h"
#include "client/verbs/mounts.h"

#define POLL_USEC (250 * MSEC)

static const Option options[] = {
    {"timeout", "TIME", "wait this long for mounts that are late (30s)"},
    {"unless-held", NULL, "if a sweep is needed and jobs are held, exit 6 and leave none queued"},
    {0},
};

static int make_request(Command *command, AutotuneRequest *request, Error *error) {
    FOR_EACH(name, command->arguments.operands)
        if (string_list_add(&request->names, *name) < 0)
            return fail_memory(error);
    request->unless_held = option_text(&command->arguments, "unless-held");
    return mount_jobs_describe(command, request, error);
}

static int ask(Command *command, const AutotuneRequest *request, MountsReply *ret, Error *error) {
    return CALL(&command->link, "Autotune", AutotuneRequest, request, MountsReply, ret, error);
}

static Mount *find_mount(const MountsReply *reply, const char *name) {
    FOR_EACH(mount, reply->mounts)
        if (streq(mount->name, name))
            return mount;
    return NULL;
}

/* Waits until no configured mount is missing, or the time is up. Jobs for the rest start meanwhile,
 * but are asked for only once: a failed one must not be queued again and again. */
static int wait_for_mounts(Command *command, const AutotuneRequest *request, uint64_t deadline_usec,
                           MountsReply *queued, Error *error) {
    for (;;) {
        SCOPED(MountsReply) now = {0};
        bool missing = false, arrived = false;
        FOR_EACH(mount, queued->mounts)
            missing |= mount->state == MOUNT_MISSING;
        if (!missing || now_usec() >= deadline_usec)
            return 0;
        usleep((useconds_t)MIN(POLL_USEC, less_by(deadline_usec, now_usec())));
        int r = CALL(&command->link, "ListMounts", Nothing, NULL, MountsReply, &now, error);
        FOR_EACH(mount, queued->mounts) {
            const Mount *present = find_mount(&now, mount->name);
            arrived |= mount->state == MOUNT_MISSING && present && present->state != MOUNT_MISSING;
        }
        if (r == 0 && arrived) {
            MountsReply_clear(queued);
            r = ask(command, request, queued, error);
        }
        if (r < 0)
            return r;
    }
}

/* Puts the outcome of the mount's job in place of what it had. */
static int wait_for_job(Command *command, Mount *mount, Error *error) {
    SCOPED(Job) job = {0};
    SCOPED(RunsReply) found = {0};
    int r = follow_job(command, mount->job, &job, error);
    if (r < 0)
        return r;
    if (job.not_now)
        return collect_runs(command, &job, &found.runs, error);
    if (collect_runs(command, &job, &found.runs, error) < 0 || found.runs.n == 0) {
        free(mount->message);
        mount->message = strdup(error->message);
        return mount->message ? 0 : fail_memory(error);
    }
    Recommendation_clear(&mount->recommendation);
    mount->recommendation = found.runs.items[0].recommendation;
    found.runs.items[0].recommendation = (Recommendation){0};
    mount->state = MOUNT_TUNED;
    return 0;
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
    for (size_t i = 0; r == 0 && i < reply.mounts.n; i++) {
        Mount *mount = &reply.mounts.items[i];
        if (mount->job && mount->state != MOUNT_TUNED && mount->state != MOUNT_MISSING)
            r = wait_for_job(command, mount, error);
        mount->job = 0;
        mount->job_state = 0;
        free(TAKE(mount->job_message));
    }
    if (r == 0 && command->json)
        r = print_json(command, &MountsReply_schema, &reply, error);
    else if (r == 0)
        print_mounts(reply.mounts.items, reply.mounts.n);
    if (r < 0)
        return r;

    if (reply.mounts.n == 0)
        notice("no mount is configured; add a [mount NAME] section to /etc/aiotune/aiotune.conf");
    FOR_EACH(mount, reply.mounts) {
        if (mount->state == MOUNT_TUNED)
            continue;
        notice("%s (%s) is %s: %s", mount->name, mount->path, mount_state_names[mount->state],
               mount->message ? mount->message : "no reason is known");
        r = EXIT_FAILED;
    }
    return r;
}

const Verb autotune_verb = {
    .name = "autotune",
    .operands = "[NAME...]",
    .summary = "Give each configured mount, or those named, a fresh answer",
    .details = "A fresh result is reused with no I/O, a new drive of a known model is checked "
               "briefly, and\n"
               "anything else is swept once it is idle. It exits 1 if any mount is left without an "
               "answer.",
    .example = "tunectl autotune --timeout 1min",
    .most_operands = MAX_PAGE,
    .options = {options},
    .run = run,
};
