#include "device/health.h"

#include <glob.h>

#include "base/files.h"
#include "base/units.h"

#define FULL_PERCENT 90

/* hwmon counts in thousandths of a degree Celsius. */
#define DEGREES UINT64_C(1000)
/* For a drive that names no limit of its own. Most begin to throttle here. */
#define USUAL_HEAT_LIMIT (70 * DEGREES)
/* Firmware reports placeholders outside these. */
#define LOWEST_HEAT_LIMIT (40 * DEGREES)
#define HIGHEST_HEAT_LIMIT (125 * DEGREES)
#define HIGHEST_HEAT (200 * DEGREES)

/* A PCIe link has no more. Virtual devices report placeholders such as 63 or 255. */
enum { MAX_LANES = 32 };

typedef struct Link {
    double gigatransfers;
    uint64_t lanes;
} Link;

/* `which` is "current" or "max". What is unknown comes out as 0. */
static Link read_link(const char *pci, const char *which) {
    Link link = {.lanes = file_read_number(PATH("%s/%s_link_width", pci, which), 0)};
    char speed[32]; /* As in "16.0 GT/s PCIe". */
    file_read_text(PATH("%s/%s_link_speed", pci, which), speed, sizeof speed);
    const char *cursor = speed;
    scan_real(&cursor, &link.gigatransfers);
    return link;
}

static void check_link(const char *controller, const char *name, Findings *findings) {
    char pci[PATH_MAX];
    if (!realpath(PATH("%s/device", controller), pci))
        return;
    Link now = read_link(pci, "current");
    Link best = read_link(pci, "max");
    if (now.gigatransfers <= 0 || now.lanes == 0 || best.lanes > MAX_LANES)
        return;
    if (now.gigatransfers >= best.gigatransfers && now.lanes >= best.lanes)
        return;
    findings_add(
        findings, SEVERITY_PROBLEM, "pcie_link",
        PATH("sudo lspci -vv -s %s | grep Lnk  # then reseat it, or move it to a faster slot",
             QUOTED(path_last_name(pci))),
        "%s's PCIe link runs at %g GT/s x%ju, and the drive can do %g GT/s x%ju", name,
        now.gigatransfers, (uintmax_t)now.lanes, best.gigatransfers, (uintmax_t)best.lanes);
}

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

static void check_scheduler(const char *drive, Findings *findings) {
    /* A hard disk gains from a scheduler, which sorts its requests. */
    if (file_read_number(PATH("%s/queue/rotational", drive), 1))
        return;
    char text[96]; /* As in "none [mq-deadline] bfq". */
    file_read_text(PATH("%s/queue/scheduler", drive), text, sizeof text);
    const char *bracket = strchr(text, '[');
    if (!bracket || starts_with(bracket, "[none]"))
        return;
    const char *chosen = bracket + 1;
    const char *name = path_last_name(drive);
    findings_add(
        findings, SEVERITY_PROBLEM, "scheduler",
        PATH("echo none | sudo tee /sys/block/%s/queue/scheduler", name),
        "%s uses the I/O scheduler %.*s, which costs CPU time and latency on a solid-state drive",
        name, (int)strcspn(chosen, "]"), chosen);
}

static void check_drive(const char *drive, bool active, Findings *findings) {
    /* Under native multipath, `device` is the subsystem, and the controllers lie in that. */
    CLEANUP(globfree) glob_t controllers = {0};
    glob(PATH("%s/device/{,nvme[0-9],nvme[0-9][0-9],nvme[0-9][0-9][0-9]}", drive), GLOB_BRACE, NULL,
         &controllers);
    for (size_t i = 0; i < controllers.gl_pathc; i++) {
        check_link(controllers.gl_pathv[i], path_last_name(drive), findings);
        if (active)
            check_heat(controllers.gl_pathv[i], path_last_name(drive), findings);
    }
    check_scheduler(drive, findings);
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

void health_check(const char *sysfs, const Location *location, bool active, Findings *findings) {
    /* A btrfs on several drives has only its first for a name, and all of them in its counters. */
    const char *names =
        location->counters.names[0] ? location->counters.names : location->device.name;
    CLEANUP(string_list_clear) StringList drives = {0};
    device_list_drives(sysfs, names, &drives);
    FOR_EACH(drive, drives)
        check_drive(*drive, active, findings);
    check_space(location, findings);
}
