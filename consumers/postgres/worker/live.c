#include "consumers/postgres/worker/live.h"

#include <math.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"

#define USUAL_OPEN_FILES 1024
#define USUAL_LOCKED_BYTES (8 * MIB)

/* A server is busy if, on average, this many of its processes are running or waiting for a disk.
 * Unlike processor time, that does not shrink when the host is loaded. */
#define LEAST_BUSY_PROCESSES 0.2
#define BUSY_PROCESSES_PER_CPU 0.025
enum { GLANCES = 40 };

static uint64_t read_soft_limit(const char *table, const char *label, uint64_t fallback) {
    const char *row = table ? strstr(table, label) : NULL;
    if (!row)
        return fallback;
    row += strlen(label);
    return starts_with(row + strspn(row, " "), "unlimited") ? UINT64_MAX : next_count(&row);
}

ProcessLimits live_limits(pid_t pid) {
    AUTO_FREE char *table = NULL;
    file_read(PATH("/proc/%d/limits", pid), MIB, &table, NULL);
    return (ProcessLimits){.open_files = read_soft_limit(table, "Max open files", USUAL_OPEN_FILES),
                           .locked_bytes =
                               read_soft_limit(table, "Max locked memory", USUAL_LOCKED_BYTES)};
}

/* The pid may be left from a crash, or be of another namespace. */
pid_t live_find(const DataDir *data) {
    char name[KNOB_TEXT_SIZE];
    struct stat status;
    file_read_text(PATH("/proc/%d/comm", data->pid), name, sizeof name);
    bool is_server = streq(name, "postgres") || streq(name, "postmaster");
    return is_server && stat(PATH("/proc/%d", data->pid), &status) == 0 &&
                   status.st_uid == data->owner
               ? data->pid
               : 0;
}

static bool is_active(uint64_t pid) {
    char line[KIB];
    file_read_text(PATH("/proc/%ju/stat", (uintmax_t)pid), line, sizeof line);
    const char *name_end = strrchr(line, ')');
    return name_end && (starts_with(name_end, ") R") || starts_with(name_end, ") D"));
}

static double count_active(pid_t pid) {
    AUTO_FREE char *children = NULL;
    if (!pid || file_read(PATH("/proc/%d/task/%d/children", pid, pid), MIB, &children, NULL) < 0)
        return 0;
    double active = 0;
    const char *cursor = children;
    for (uint64_t child = next_count(&cursor); child; child = next_count(&cursor))
        active += is_active(child);
    return active;
}

static double busy_processes(const Runner *runner) {
    return fmax(LEAST_BUSY_PROCESSES, BUSY_PROCESSES_PER_CPU * runner->setup.input.host->cpus);
}

/* An unattended job goes back into the queue, where it waits for an idle drive. A server that is
 * busy in memory alone would not hold it there, so then it fails. */
static int give_way(Runner *runner, bool drive_is_busy, Error *error) {
    runner->gave_way = runner->job->unattended && drive_is_busy;
    return fail(error, EBUSY, "the server of %s is busy%s, and measuring would slow it" BUSY_REMEDY,
                runner->setup.input.locations[0].program.data_directory,
                drive_is_busy ? ", or its drive is" : "");
}

int live_check_quiet(Runner *runner, pid_t pid, Error *error) {
    if (runner->write_back)
        runner->write_back(runner->write_back_state);
    traffic_restart_window(runner->traffic, runner_now(runner));
    double active = 0;
    for (int glance = 0; glance < GLANCES; glance++) {
        runner_pause(runner, TRAFFIC_WINDOW_USEC / GLANCES);
        active += count_active(pid) / GLANCES;
    }
    bool drive_is_busy =
        traffic_is_busy(runner->traffic, runner->setup.idle_bytes_per_second, runner_now(runner));
    if (drive_is_busy || active >= busy_processes(runner))
        return give_way(runner, drive_is_busy, error);
    return 0;
}

int live_check_still_quiet(Runner *runner, pid_t pid, Error *error) {
    return count_active(pid) < busy_processes(runner) ? 0 : live_check_quiet(runner, pid, error);
}
