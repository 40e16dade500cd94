/* The processes that a run has started. The caller is their subreaper, so even one that leaves its
 * process group or its session stays among its descendants. */
#pragma once

#include "base/basics.h"

typedef struct Usage {
    uint64_t read_bytes, written_bytes;
} Usage;

/* The I/O of the caller and of the descendants that it has reaped. A write counts as soon as it is
 * in the page cache. */
Usage family_usage(void);

/* What those that still run have written. */
uint64_t family_running_written_bytes(void);

/* Asks them all to end, kills those that do not, and reaps them. `group` may be 0. */
void family_end(pid_t group);
