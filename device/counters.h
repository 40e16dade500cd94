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
