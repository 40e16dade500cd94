/* The kernel's counters of a simulated drive, which show nothing of other tests on the same disk.
 */
#include "tests/system/simulated/drives.h"
#include "tests/system/simulated/wrap.h"

WRAPPED(counters_read);
WRAPPED(counters_read_requests);
WRAPPED(counters_read_activity);

int __wrap_counters_read(const char *sysfs, const Counters *counters,
                         uint64_t ret_bytes[DIRECTION_END]) {
    SimulatedDrive *drive = drive_named(counters);
    if (!drive || drive->model.real_io > 0)
        return __real_counters_read(sysfs, counters, ret_bytes);
    drive_count(drive);
    FOR_EACH_DIRECTION(d)
        ret_bytes[d] = (uint64_t)drive->bytes[d];
    return 0;
}

int __wrap_counters_read_requests(const char *sysfs, const Counters *counters,
                                  uint64_t ret[DIRECTION_END]) {
    if (model_read(counters).real_io > 0)
        return __real_counters_read_requests(sysfs, counters, ret);
    return -ENODATA;
}

/* For the daemon, which is on the real clock and asks only whether the count has grown. */
int __wrap_counters_read_activity(const char *sysfs, const Counters *counters, Activity *ret) {
    Model model = model_read(counters);
    if (model.real_io > 0)
        return __real_counters_read_activity(sysfs, counters, ret);
    *ret = (Activity){.bytes = (uint64_t)(model.neighbour_mibs * MIB * (double)now_usec() / SEC),
                      .in_flight = model.stall > 0};
    return 0;
}
