/* The doctor's look at a directory. */
#include "base/files.h"
#include "base/text.h"
#include "daemon/device/health.h"
#include "daemon/measure/scratch.h"
#include "daemon/worker/worker.h"

static void probe_direct_io(int fd, Site *site) {
    Scratch scratch;
    Error error;
    int r = site_check_usable(fd, site, &error);
    if (r == 0 && (r = scratch_open(fd, SCRATCH_PROBE_BYTES, &scratch, &error)) == 0)
        close(scratch.fd);
    else if (r == -ENOTSUP || r == -EIO)
        findings_add(
            &site->health, SEVERITY_PROBLEM, "direct_io",
            PATH("findmnt -T %s  # use ext4 or XFS, without data=journal", QUOTED(site->path)),
            "%s: %s", site->path, error.message);
    else
        findings_add(&site->health, SEVERITY_NOTE, "unchecked", NULL,
                     "%s: direct I/O was not checked, as %s", site->path, error.message);
}

int diagnose_work(Assignment *assignment, Error *error) {
    Site *site = &assignment->sites[0];
    bool active = assignment->order->task == TASK_PROBE;
    health_check("/sys", site, active, &site->health);
    if (active)
        probe_direct_io(assignment->fds[0], site);
    else
        findings_add(&site->health, SEVERITY_NOTE, "unchecked",
                     PATH("sudo tunectl doctor %s", QUOTED(site->path)),
                     "%s: the temperature and direct I/O were not checked, as that needs root or "
                     "the group aiotune",
                     site->path);
    return site->health.failed ? fail_memory(error) : 0;
}
