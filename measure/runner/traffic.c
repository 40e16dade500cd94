#include "measure/runner/traffic.h"

#include "base/units.h"

void traffic_start(Traffic *traffic, const char *sysfs, const Counters *counters,
                   uint64_t now_usec) {
    *traffic = (Traffic){
        .sysfs = sysfs, .counters = *counters, .start_usec = now_usec, .window_usec = now_usec};
    traffic->counted = counters_read(sysfs, counters, traffic->first) == 0;
}

void traffic_count_own(Traffic *all, size_t n, size_t at, Direction direction, uint64_t bytes) {
    for (size_t i = 0; i < n; i++)
        if (streq(all[i].counters.names, all[at].counters.names))
            all[i].own[direction] += bytes;
}

static bool read_seen(const Traffic *traffic, uint64_t ret[DIRECTION_END]) {
    if (!traffic->counted || counters_read(traffic->sysfs, &traffic->counters, ret) < 0)
        return false;
    FOR_EACH_DIRECTION(d)
        ret[d] = less_by(ret[d], traffic->first[d]);
    return true;
}

/* The journal and checksums add a little to our own I/O. Keep this tight: our deep queue starves a
 * neighbour, which then moves little. */
static uint64_t overhead_bytes(const Traffic *traffic) {
    return traffic->own[DIRECTION_READ] / 500 + traffic->own[DIRECTION_WRITE] / 100;
}

static uint64_t foreign_bytes(const Traffic *traffic, const uint64_t seen[DIRECTION_END]) {
    return less_by(seen[DIRECTION_READ], traffic->own[DIRECTION_READ]) +
           less_by(seen[DIRECTION_WRITE], traffic->own[DIRECTION_WRITE]);
}

static bool exceeds(uint64_t foreign, uint64_t overhead, uint64_t bytes_per_second, uint64_t usec) {
    return (double)foreign > (double)overhead + (double)bytes_per_second * (double)usec / SEC + MIB;
}

static void begin_window(Traffic *traffic, const uint64_t seen[DIRECTION_END], uint64_t now_usec) {
    traffic->window_usec = now_usec;
    traffic->window_foreign_bytes = foreign_bytes(traffic, seen);
    traffic->window_overhead_bytes = overhead_bytes(traffic);
}

void traffic_restart_window(Traffic *traffic, uint64_t now_usec) {
    uint64_t seen[DIRECTION_END];
    if (read_seen(traffic, seen))
        begin_window(traffic, seen, now_usec);
}

bool traffic_is_busy(Traffic *traffic, uint64_t bytes_per_second, uint64_t now_usec) {
    uint64_t seen[DIRECTION_END], usec = now_usec - traffic->window_usec;
    if (usec < TRAFFIC_WINDOW_USEC || !read_seen(traffic, seen))
        return false;
    bool busy =
        exceeds(less_by(foreign_bytes(traffic, seen), traffic->window_foreign_bytes),
                overhead_bytes(traffic) - traffic->window_overhead_bytes, bytes_per_second, usec);
    begin_window(traffic, seen, now_usec);
    return busy;
}

static bool total_exceeds(const Traffic *traffic, uint64_t foreign, uint64_t bytes_per_second,
                          uint64_t now_usec) {
    return exceeds(foreign, overhead_bytes(traffic), bytes_per_second,
                   now_usec - traffic->start_usec);
}

bool traffic_was_busy(const Traffic *traffic, uint64_t bytes_per_second, uint64_t now_usec) {
    uint64_t seen[DIRECTION_END];
    return read_seen(traffic, seen) &&
           total_exceeds(traffic, foreign_bytes(traffic, seen), bytes_per_second, now_usec);
}

int traffic_warn(const Traffic *traffic, uint64_t bytes_per_second, uint64_t now_usec,
                 WarningList *warnings) {
    uint64_t seen[DIRECTION_END];
    if (!read_seen(traffic, seen))
        return add_warning(warnings, "uncounted",
                           "the kernel has no counters for this device, so neither direct I/O nor "
                           "other programs' I/O could be checked");
    FOR_EACH_DIRECTION(d)
        if (seen[d] < traffic->own[d] / 10 * 8)
            return add_warning(warnings, "not_direct",
                               "the device saw only %s of %s of %ss, so a cache is in the way and "
                               "the rates are not the device's",
                               SIZE_TEXT(seen[d]), SIZE_TEXT(traffic->own[d]), direction_names[d]);
    uint64_t foreign = foreign_bytes(traffic, seen);
    if (total_exceeds(traffic, foreign, bytes_per_second, now_usec))
        return add_warning(
            warnings, "busy",
            "other programs moved %s on this device during the job, so the rates may be low",
            SIZE_TEXT(foreign));
    return 0;
}
