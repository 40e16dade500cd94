/* The doctor's look at a directory. */
#include "base/files.h"
#include "base/text.h"
#include "daemon/worker/worker.h"
#include "device/health.h"
#include "measure/engines/scratch.h"
#include "measure/workloads.h"

static int try_direct_io(int fd, const Location *location, Error *error) {
    int r = location_check_usable(fd, location, error);
    if (r < 0)
        return r;
    Scratch scratch;
    r = scratch_open(fd, SCRATCH_PROBE_BYTES, &scratch, error);
    if (r < 0)
        return r;
    close(scratch.fd);
    return 0;
}

static void check_direct_io(int fd, Location *location) {
    Error error;
    int r = try_direct_io(fd, location, &error);
    if (is_drive_fault(r) || r == -ENOSPC)
        findings_add(&location->health, SEVERITY_PROBLEM, CANNOT_WRITE,
                     "sudo dmesg --level=err,warn | tail  # shows what the kernel saw", "%s: %s",
                     location->path, error.message);
    else if (r == -ENOTSUP)
        findings_add(
            &location->health, SEVERITY_PROBLEM, "direct_io",
            PATH("findmnt -T %s  # shows the filesystem and its options", QUOTED(location->path)),
            "%s: %s", location->path, error.message);
    else if (r < 0)
        findings_add(&location->health, SEVERITY_NOTE, "unchecked", NULL,
                     "%s: direct I/O was not checked: %s", location->path, error.message);
}

static void check_room(Location *location) {
    Error error;
    if (location_check_not_full(location, &error) < 0)
        findings_add(&location->health, SEVERITY_PROBLEM, CANNOT_WRITE,
                     PATH("df -h %s  # then free some space", QUOTED(location->path)), "%s: %s",
                     location->path, error.message);
}

void diagnose_directory(int directory_fd, bool active, Location *location) {
    health_check("/sys", location, active, &location->health);
    FOR_EACH_CONSUMER(consumer)
        if (workload_of(consumer)->diagnose)
            workload_of(consumer)->diagnose(location, &location->health);
    check_room(location);
    if (active)
        check_direct_io(directory_fd, location);
    else
        findings_add(&location->health, SEVERITY_NOTE, "unchecked",
                     PATH("sudo tunectl doctor %s", QUOTED(location->path)),
                     "%s: the temperature and direct I/O were not checked, as that needs root or "
                     "the service's group (see tunectl status)",
                     location->path);
}
