/* Holds a device's counters against the I/O that we issued, to see other programs' and missing I/O.
 */
#pragma once

#include "device/device.h"

#define TRAFFIC_WINDOW_USEC SEC

typedef struct Traffic {
    const char *sysfs;
    Counters counters;
    bool counted;
    uint64_t first[DIRECTION_END], own[DIRECTION_END];
    uint64_t start_usec, window_usec, window_foreign_bytes, window_overhead_bytes;
} Traffic;

void traffic_start(Traffic *traffic, const char *sysfs, const Counters *counters,
                   uint64_t now_usec);

/* Counts our own I/O at one of `n` directories, of which several may share a drive. */
void traffic_count_own(Traffic *all, size_t n, size_t at, Direction direction, uint64_t bytes);

/* Begins a window, so that all I/O until now is left out of the next traffic_is_busy(). */
void traffic_restart_window(Traffic *traffic, uint64_t now_usec);

/* Call with none of our I/O in flight. Whether, in the window that has just ended, others moved
 * more than `bytes_per_second`, beyond what the filesystem does on our behalf. */
bool traffic_is_busy(Traffic *traffic, uint64_t bytes_per_second, uint64_t now_usec);

/* The same, for all the time since the start. */
bool traffic_was_busy(const Traffic *traffic, uint64_t bytes_per_second, uint64_t now_usec);

/* Adds `busy` or `not_direct` where the totals call for it. */
int traffic_warn(const Traffic *traffic, uint64_t bytes_per_second, uint64_t now_usec,
                 WarningList *warnings);
