#include "device/health.h"

#include <ctype.h>

#include "base/files.h"
#include "base/units.h"
#include "device/array.h"
#include "device/drive.h"
#include "device/pcie.h"

#define FULL_PERCENT 90

/* hwmon counts in thousandths of a degree Celsius. */
#define DEGREES UINT64_C(1000)
/* For a drive that names no limit of its own. Most begin to throttle here. */
#define USUAL_HEAT_LIMIT (70 * DEGREES)
/* Firmware reports placeholders outside these. */
#define LOWEST_HEAT_LIMIT (40 * DEGREES)
#define HIGHEST_HEAT_LIMIT (125 * DEGREES)
#define HIGHEST_HEAT (200 * DEGREES)

static void check_heat(const char *controller, const char *name, Findings *findings) {
    CLEANUP(globfree) glob_t sensors = {0};
    if (glob(PATH("%s/{,hwmon/,device/hwmon/}hwmon[0-9]*", controller), GLOB_BRACE, NULL,
             &sensors) != 0)
        return;
    uint64_t heat = file_read_number(PATH("%s/temp1_input", sensors.gl_pathv[0]), 0);
    uint64_t limit = file_read_number(PATH("%s/temp1_max", sensors.gl_pathv[0]), 0);
    if (limit < LOWEST_HEAT_LIMIT || limit > HIGHEST_HEAT_LIMIT)
        limit = USUAL_HEAT_LIMIT;
    if (heat < limit || heat >= HIGHEST_HEAT)
        return;
    findings_add(findings, SEVERITY_PROBLEM, "hot",
                 PATH("sudo smartctl -a /dev/%s | grep -i temp  # then improve its airflow", name),
                 "%s is at %ju C, and may throttle from %ju C", name, (uintmax_t)(heat / DEGREES),
                 (uintmax_t)(limit / DEGREES));
}

/* `disk` is a drive, or one of its paths. */
static void check_scheduler(const char *disk, Findings *findings) {
    char scheduler[QUEUE_SETTING_SIZE];
    drive_read_queue(disk, "scheduler", scheduler);
    if (!scheduler[0] || streq(scheduler, "none"))
        return;
    const char *name = path_last_name(disk);
    findings_add(
        findings, SEVERITY_PROBLEM, "scheduler",
        PATH("echo none | sudo tee /sys/block/%s/queue/scheduler", name),
        "%s uses the I/O scheduler %s, which costs CPU time and latency on a solid-state drive",
        name, scheduler);
}

static void check_drive(const char *sysfs, const char *drive, bool active, Findings *findings) {
    const char *name = path_last_name(drive);
    CLEANUP(globfree) glob_t controllers = {0};
    drive_find_controllers(drive, &controllers);
    for (size_t i = 0; i < controllers.gl_pathc; i++) {
        pcie_check(controllers.gl_pathv[i], name, findings);
        if (active)
            check_heat(controllers.gl_pathv[i], name, findings);
    }

    /* A hard disk gains from a scheduler, which sorts its requests. */
    if (file_read_number(PATH("%s/queue/rotational", drive), 1))
        return;
    CLEANUP(globfree) glob_t paths = {0};
    if (!drive_find_paths(sysfs, name, &paths))
        check_scheduler(drive, findings);
    for (size_t i = 0; i < paths.gl_pathc; i++)
        check_scheduler(paths.gl_pathv[i], findings);
}

static void check_space(const Location *location, Findings *findings) {
    if (location->free_bytes >= location->total_bytes / 100 * (100 - FULL_PERCENT))
        return;
    findings_add(findings, SEVERITY_PROBLEM, "nearly_full",
                 PATH("sudo du -xh -d 2 %s | sort -h | tail  # then free some, and run fstrim",
                      QUOTED(location->mount_point)),
                 "%s has %s free of %s; a nearly full drive fragments files and writes more slowly",
                 location->mount_point, SIZE_TEXT(location->free_bytes),
                 SIZE_TEXT(location->total_bytes));
}

/* A unit file gives meanings to blanks, quotes, backslashes, `:` and `%`. */
static bool needs_no_escape(const char *path) {
    for (const char *c = path; *c; c++)
        if (!isalnum((unsigned char)*c) && !strchr("/._-+@", *c))
            return false;
    return true;
}

static void check_protection(const Location *location, Findings *findings) {
    Error error;
    if (location_check_unprotected(location, &error) == 0)
        return;
    const char *folder = "/etc/systemd/system/aiotuned.service.d";
    const char *fix = "sudo systemctl edit aiotuned  # add ReadWritePaths= under [Service]";
    const char *drop_in =
        PATH("sudo mkdir -p %s && printf '[Service]\\nReadWritePaths=-%%s\\n' %s | sudo tee -a "
             "%s/writable.conf && sudo systemctl daemon-reload && sudo systemctl restart aiotuned",
             folder, location->path, folder);
    findings_add(findings, SEVERITY_PROBLEM, "protected",
                 needs_no_escape(location->path) && drop_in[0] ? drop_in : fix, "%s: %s",
                 location->path, error.message);
}

void health_check(const char *sysfs, const Location *location, bool active, Findings *findings) {
    CLEANUP(stack_done) Stack stack = {0};
    stack_of_device(sysfs, &location->device, &stack);
    FOR_EACH(drive, stack.drives)
        check_drive(sysfs, *drive, active, findings);
    FOR_EACH(layer, stack.layers)
        array_check(sysfs, *layer, findings);
    check_space(location, findings);
    if (location->path)
        check_protection(location, findings);
}
