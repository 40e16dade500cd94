#include "device/counters.h"

#include "base/files.h"
#include "base/units.h"
#include "device/drive.h"

/* The first columns of a block device's `stat` file. */
enum {
    READ_REQUESTS,
    READ_MERGES,
    READ_SECTORS,
    READ_MSEC,
    WRITE_REQUESTS,
    WRITE_MERGES,
    WRITE_SECTORS,
    WRITE_MSEC,
    IN_FLIGHT,
    BUSY_MSEC,
    COLUMNS
};

static bool is_switched_off(const char *directory) {
    return file_read_number(PATH("%s/queue/iostats", directory), 1) == 0;
}

/* Returns false, and adds nothing, if the device has never counted any I/O. */
static bool add_columns(const char *directory, uint64_t sums[COLUMNS]) {
    char line[512];
    file_read_text(PATH("%s/stat", directory), line, sizeof line);
    const char *cursor = line;
    uint64_t columns[COLUMNS];
    for (size_t i = 0; i < COLUMNS; i++)
        columns[i] = next_count(&cursor);
    if (columns[READ_SECTORS] == 0 && columns[WRITE_SECTORS] == 0)
        return false;
    for (size_t i = 0; i < COLUMNS; i++)
        sums[i] += columns[i];
    return true;
}

static bool add_paths(const glob_t *paths, uint64_t sums[COLUMNS]) {
    bool counted = false;
    for (size_t i = 0; i < paths->gl_pathc; i++) {
        if (is_switched_off(paths->gl_pathv[i]))
            return false;
        /* A standby path may never have been used. */
        counted |= add_columns(paths->gl_pathv[i], sums);
    }
    return counted;
}

/* Returns false if the kernel does not count the device's I/O. */
static bool add_device(const char *sysfs, const char *name, uint64_t sums[COLUMNS]) {
    const char *directory = PATH("%s/class/block/%s", sysfs, name);
    bool switched_off = is_switched_off(directory);
    if (!switched_off && add_columns(directory, sums))
        return true;

    /* Before Linux 6.2, only the paths of a multipath drive count. */
    CLEANUP(globfree) glob_t paths = {0};
    if (drive_find_paths(sysfs, name, &paths))
        return add_paths(&paths, sums);

    /* md and device-mapper have no request queue (`mq`), and may count although iostats reads 0. */
    bool has_queue = access(PATH("%s/mq", directory), F_OK) == 0;
    return !has_queue && add_columns(directory, sums);
}

static int read_sums(const char *sysfs, const Counters *counters, uint64_t sums[COLUMNS]) {
    if (!counters->names[0])
        return -ENODATA;
    Counters list = *counters;
    char *rest = NULL;
    for (char *name = strtok_r(list.names, " ", &rest); name; name = strtok_r(NULL, " ", &rest))
        if (!add_device(sysfs, name, sums))
            return -ENODATA;
    return 0;
}

int counters_read(const char *sysfs, const Counters *counters, uint64_t ret_bytes[DIRECTION_END]) {
    uint64_t sums[COLUMNS] = {0};
    int r = read_sums(sysfs, counters, sums);
    if (r < 0)
        return r;
    ret_bytes[DIRECTION_READ] = sums[READ_SECTORS] * SYSFS_SECTOR_BYTES;
    ret_bytes[DIRECTION_WRITE] = sums[WRITE_SECTORS] * SYSFS_SECTOR_BYTES;
    return 0;
}

int counters_read_requests(const char *sysfs, const Counters *counters,
                           uint64_t ret[DIRECTION_END]) {
    uint64_t sums[COLUMNS] = {0};
    int r = read_sums(sysfs, counters, sums);
    if (r < 0)
        return r;
    ret[DIRECTION_READ] = sums[READ_REQUESTS];
    ret[DIRECTION_WRITE] = sums[WRITE_REQUESTS];
    return 0;
}

int counters_read_activity(const char *sysfs, const Counters *counters, Activity *ret) {
    uint64_t sums[COLUMNS] = {0};
    int r = read_sums(sysfs, counters, sums);
    if (r < 0)
        return r;
    *ret = (Activity){.bytes = (sums[READ_SECTORS] + sums[WRITE_SECTORS]) * SYSFS_SECTOR_BYTES,
                      .in_flight = sums[IN_FLIGHT]};
    return 0;
}

int counters_read_work(const char *sysfs, const char *name, DeviceWork *ret) {
    uint64_t sums[COLUMNS] = {0};
    if (!add_device(sysfs, name, sums))
        return -ENODATA;
    *ret = (DeviceWork){.busy_usec = sums[BUSY_MSEC] * MSEC};
    ret->done[DIRECTION_READ] = (Completed){.requests = sums[READ_REQUESTS],
                                            .bytes = sums[READ_SECTORS] * SYSFS_SECTOR_BYTES,
                                            .wait_usec = sums[READ_MSEC] * MSEC};
    ret->done[DIRECTION_WRITE] = (Completed){.requests = sums[WRITE_REQUESTS],
                                             .bytes = sums[WRITE_SECTORS] * SYSFS_SECTOR_BYTES,
                                             .wait_usec = sums[WRITE_MSEC] * MSEC};
    return 0;
}
