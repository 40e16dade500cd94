#include "daemon/device/health.h"

#include <glob.h>

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"

#define FULL_PERCENT 90
/* Where a drive names no limit of its own. Most begin to throttle here. */
#define HOT_MILLIDEGREES 70000

static const char *last_name(const char *path) {
    return strrchr(path, '/') + 1;
}

static void check_link(const char *controller, const char *name, Findings *findings) {
    char pci[PATH_MAX], speeds[2][32];
    if (!realpath(PATH("%s/device", controller), pci))
        return;
    file_read_text(PATH("%s/current_link_speed", pci), speeds[0], sizeof speeds[0]);
    file_read_text(PATH("%s/max_link_speed", pci), speeds[1], sizeof speeds[1]);
    double speed = strtod(speeds[0], NULL), top_speed = strtod(speeds[1], NULL);
    uint64_t width = file_read_number(PATH("%s/current_link_width", pci), 0),
             top_width = file_read_number(PATH("%s/max_link_width", pci), 0);
    if (speed > 0 && width > 0 && top_width <= 32 && (speed < top_speed || width < top_width))
        findings_add(
            findings, SEVERITY_PROBLEM, "pcie_link",
            PATH("sudo lspci -vv -s %s | grep Lnk  # then reseat it, or move it to a faster slot",
                 QUOTED(last_name(pci))),
            "%s's PCIe link runs at %g GT/s x%ju, and the drive can do %g GT/s x%ju", name, speed,
            (uintmax_t)width, top_speed, (uintmax_t)top_width);
}

static void check_heat(const char *controller, const char *name, Findings *findings) {
    CLEANUP(globfree) glob_t sensors = {0};
    if (glob(PATH("%s/{,hwmon/,device/hwmon/}hwmon[0-9]*", controller), GLOB_BRACE, NULL,
             &sensors) != 0)
        return;
    uint64_t heat = file_read_number(PATH("%s/temp1_input", sensors.gl_pathv[0]), 0);
    uint64_t limit = file_read_number(PATH("%s/temp1_max", sensors.gl_pathv[0]), 0);
    limit = limit >= 40000 && limit <= 125000 ? limit : HOT_MILLIDEGREES;
    if (heat >= limit && heat < 200000)
        findings_add(
            findings, SEVERITY_PROBLEM, "hot",
            PATH("sudo smartctl -a /dev/%s | grep -i temp  # then improve its airflow", name),
            "%s is at %ju C, and may throttle from %ju C", name, (uintmax_t)heat / 1000,
            (uintmax_t)limit / 1000);
}

static void check_scheduler(const char *drive, Findings *findings) {
    char text[96];
    file_read_text(PATH("%s/queue/scheduler", drive), text, sizeof text);
    char *chosen = strchr(text, '[');
    /* A hard disk gains by the sorting. */
    if (!chosen++ || starts_with(chosen, "none]") ||
        file_read_number(PATH("%s/queue/rotational", drive), 1))
        return;
    findings_add(
        findings, SEVERITY_PROBLEM, "scheduler",
        PATH("echo none | sudo tee /sys/block/%s/queue/scheduler", last_name(drive)),
        "%s uses the I/O scheduler %.*s, which costs CPU time and latency on a solid-state drive",
        last_name(drive), (int)strcspn(chosen, "]"), chosen);
}

static void check_drive(const char *drive, bool active, Findings *findings) {
    /* Under native multipath, `device` is the subsystem, and the controllers lie in that. */
    CLEANUP(globfree) glob_t controllers = {0};
    glob(PATH("%s/device/{,nvme[0-9],nvme[0-9][0-9],nvme[0-9][0-9][0-9]}", drive), GLOB_BRACE, NULL,
         &controllers);
    for (size_t i = 0; i < controllers.gl_pathc; i++) {
        check_link(controllers.gl_pathv[i], last_name(drive), findings);
        if (active)
            check_heat(controllers.gl_pathv[i], last_name(drive), findings);
    }
    check_scheduler(drive, findings);
}

void health_check(const char *sysfs, const Location *location, bool active, Findings *findings) {
    CLEANUP(string_list_clear) StringList drives = {0};
    device_list_drives(
        sysfs, location->counters.names[0] ? location->counters.names : location->device.name,
        &drives);
    FOR_EACH(drive, drives)
        check_drive(*drive, active, findings);

    if (location->free_bytes < location->total_bytes / 100 * (100 - FULL_PERCENT))
        findings_add(
            findings, SEVERITY_PROBLEM, "nearly_full",
            PATH("sudo du -xh -d 2 %s | sort -h | tail  # then free some, and run fstrim",
                 QUOTED(location->mount_point)),
            "%s has %s free of %s; a nearly full drive fragments files and writes more slowly",
            location->mount_point, SIZE_TEXT(location->free_bytes),
            SIZE_TEXT(location->total_bytes));
    if (location->device.sector_size > KIB && drives.n > 0)
        findings_add(findings, SEVERITY_PROBLEM, "alignment",
                     PATH("sudo nvme id-ns -H /dev/%s | grep 'Data Size'  # nvme format --lbaf "
                          "picks 512 bytes, and erases the drive",
                          last_name(drives.items[0])),
                     "%s has sectors of %s, and DeepSpeed pads tensors only to 1 KiB for each "
                     "thread, so its swaps may fail with EINVAL",
                     location->device.name, SIZE_TEXT(location->device.sector_size));
}
