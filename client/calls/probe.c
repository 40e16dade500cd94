#include "client/calls/probe.h"

int probe_missing(Command *command, Error *error) {
    SCOPED(MountListing) list = {0};
    int r = CALL(&command->link, ListMounts, NULL, &list, error);
    if (r < 0)
        return r;
    ExitStatus status = EXIT_DONE;
    FOR_EACH(mount, list.mounts) {
        if (!mount->configured || mount->state != MOUNT_MISSING)
            continue;
        notice("%s: %s", mount->name, mount->message ?: "its drive is missing");
        status = EXIT_PROBLEM;
    }
    return (int)status;
}

static int probe_mount(Command *command, const Mount *mount, Findings *findings, Error *error) {
    if (mount->state == MOUNT_MISSING) {
        findings_add(findings, SEVERITY_PROBLEM, "missing", NULL, "%s: %s", mount->path,
                     mount->message ?: "its drive is missing");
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

int probe_mounts(Command *command, Findings *findings, Error *error) {
    SCOPED(MountListing) list = {0};
    int r = CALL(&command->link, ListMounts, NULL, &list, error);
    FOR_EACH(mount, list.mounts) {
        Error failure;
        int probed = mount->configured ? probe_mount(command, mount, findings, &failure) : 0;
        if (probed < 0 && r == 0)
            r = fail(error, probed, "%s", failure.message);
    }
    return r;
}
