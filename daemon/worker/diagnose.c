#include "daemon/worker/diagnose.h"

#include "base/files.h"
#include "base/text.h"
#include "daemon/device/health.h"
#include "daemon/worker/engines/scratch.h"

static void probe_direct_io(int fd, Location *location) {
    Scratch scratch;
    Error error;
    int r = location_check_usable(fd, location, &error);
    if (r == 0 && (r = scratch_open(fd, SCRATCH_PROBE_BYTES, &scratch, &error)) == 0)
        close(scratch.fd);
    else if (r == -ENOTSUP || r == -EIO)
        findings_add(
            &location->health, SEVERITY_PROBLEM, "direct_io",
            PATH("findmnt -T %s  # use ext4 or XFS, without data=journal", QUOTED(location->path)),
            "%s: %s", location->path, error.message);
    else
        findings_add(&location->health, SEVERITY_NOTE, "unchecked", NULL,
                     "%s: direct I/O was not checked, as %s", location->path, error.message);
}

int diagnose(int directory_fd, bool active, Location *location, Error *error) {
    health_check("/sys", location, active, &location->health);
    if (active)
        probe_direct_io(directory_fd, location);
    else
        findings_add(&location->health, SEVERITY_NOTE, "unchecked",
                     PATH("sudo tunectl doctor %s", QUOTED(location->path)),
                     "%s: the temperature and direct I/O were not checked, as that needs root or "
                     "the group aiotune",
                     location->path);
    return location->health.failed ? fail_memory(error) : 0;
}
