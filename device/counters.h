/* The kernel's counts of the I/O that block devices have done. `sysfs` is "/sys" outside tests. */
#pragma once

#include "model/result.h"

/* Bytes read and written since boot. -ENODATA where the kernel does not count. */
int counters_read(const char *sysfs, const Counters *counters, uint64_t ret_bytes[DIRECTION_END]);

/* The same, of requests as the device completed them: after merging. */
int counters_read_requests(const char *sysfs, const Counters *counters,
                           uint64_t ret[DIRECTION_END]);

typedef struct Activity {
    uint64_t bytes;     /* Read and written since boot. */
    uint64_t in_flight; /* Requests that have not completed. */
} Activity;

int counters_read_activity(const char *sysfs, const Counters *counters, Activity *ret);

typedef struct Completed {
    uint64_t requests, bytes;
    uint64_t wait_usec; /* The sum of the requests' times, in the queue and in the drive. */
} Completed;

/* What one disk or partition has done since boot. */
typedef struct DeviceWork {
    Completed done[DIRECTION_END];
    uint64_t busy_usec; /* With at least one request in flight. */
} DeviceWork;

int counters_read_work(const char *sysfs, const char *name, DeviceWork *ret);
