#include "client/calls/last_check.h"

#include "client/calls/watchdog.h"
#include "client/print/results.h"

static int fetch_check(Command *command, char *path, uint64_t device_number, RunList *runs,
                       Error *error) {
    StudyQuery query = {.device_number = device_number, .kind = KIND_CHECK};
    query.path = path;
    SCOPED(StudyReply) reply = {0};
    int r = CALL(&command->link, GetStudy, &query, &reply, error);
    if (r < 0)
        return r;
    Run *run = LIST_ADD(*runs);
    run->study = reply.study;
    reply.study = (Study){0};
    return 0;
}

static int fetch_configured(Command *command, const MountListing *list, RunList *runs,
                            Error *error) {
    FOR_EACH(mount, list->mounts) {
        if (!mount->configured || !mount->check.run)
            continue;
        int r = fetch_check(command, mount->path, 0, runs, error);
        if (r < 0)
            return r;
    }
    if (runs->n == 0)
        return fail(error, ENODATA, "no configured mount has been checked yet; run tunectl check");
    return 0;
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

int last_check_print(Command *command, char *path, uint64_t device_number, Error *error) {
    SCOPED(MountListing) list = {0};
    SCOPED(RunsReply) found = {0};
    int r = CALL(&command->link, ListMounts, NULL, &list, error);
    if (r < 0)
        return r;
    r = path ? fetch_check(command, path, device_number, &found.runs, error)
             : fetch_configured(command, &list, &found.runs, error);
    watchdog_stop();

    ExitStatus status = EXIT_DONE;
    FOR_EACH(mount, list.mounts) {
        if (!is_meant(mount, path, &found.runs))
            continue;
        if (mount->fault) {
            notice("%s is failing: %s", mount->name, mount->fault);
            status = EXIT_PROBLEM;
        } else if (!path && mount->state == MOUNT_MISSING) {
            notice("%s: %s", mount->name, mount->message ?: "its drive is missing");
            status = EXIT_PROBLEM;
        }
    }
    if (r < 0 && (r != -ENODATA || status == EXIT_DONE))
        return r;
    FOR_EACH(run, found.runs)
        if (is_still_bad(&run->study.check, &list))
            status = EXIT_PROBLEM;
    print_runs(command, &found.runs, !path);
    return (int)status;
}
