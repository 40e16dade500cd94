/* Rules that give a drive its knobs whenever it appears, whatever the kernel calls it then. */
#include <ctype.h>
#include <glob.h>

#include "consumers/command/client/formats.h"
#include "consumers/command/consumer.h"
#include "model/drive_knobs.h"
#include "model/names.h"

/* udev has no way to quote, so any character that it would act on becomes a wildcard. */
static const char *as_pattern(char *text) {
    for (char *c = text; *c; c++)
        if (!isalnum((unsigned char)*c) && !strchr("-_.:/+ ", *c))
            *c = '?';
    return text;
}

/* Appends a match of the attribute, unless it is missing or holds only zeros. */
static bool match_attribute(const char *disk, const char *name, char match[PATH_MAX]) {
    char value[512];
    file_read_text(PATH("%s/%s", disk, name), value, sizeof value);
    const char *digits = strchr(value, '.') ?: value;
    if (!digits[strspn(digits, ".0-: ")])
        return false;
    text_append(match, PATH_MAX, "%sATTR{%s}==\"%s\"", match[0] ? ", " : "", name,
                as_pattern(value));
    return true;
}

/* For a disk that has no identity but that of what is on it. */
static bool match_content(const char *disk, char match[PATH_MAX]) {
    CLEANUP(globfree) glob_t links = {0};
    glob("/dev/disk/by-uuid/*", 0, NULL, &links);
    for (size_t i = 0; i < links.gl_pathc; i++) {
        char target[PATH_MAX];
        if (!realpath(links.gl_pathv[i], target) ||
            !streq(path_last_name(target), path_last_name(disk)))
            continue;
        path_format(match, "ENV{ID_FS_UUID}==\"%s\"",
                    as_pattern(strrchr(links.gl_pathv[i], '/') + 1));
        return true;
    }
    return false;
}

/* As for a device's id, an NVMe drive's serial number comes before its wwid. */
static bool match_identity(const char *disk, char match[PATH_MAX]) {
    static const char *const names[] = {"dm/uuid",     "md/uuid", "wwid",
                                        "device/wwid", "serial",  "loop/backing_file"};
    if (match_attribute(disk, "device/serial", match)) {
        match_attribute(disk, "nsid", match);
        return true;
    }
    for (size_t i = 0; i < LENGTH(names); i++)
        if (match_attribute(disk, names[i], match))
            return true;
    return match_content(disk, match);
}

static void print_rule(FILE *out, const char *folder, DriveKnob knob, const char *value) {
    const char *name = drive_knob_names[knob];
    char disk[PATH_MAX];
    char match[PATH_MAX] = "";
    TEXT_SET(disk, folder);
    *strrchr(disk, '/') = '\0';
    if (streq(path_last_name(folder), "queue") && match_identity(disk, match))
        fprintf(out,
                "ACTION==\"add|change\", SUBSYSTEM==\"block\", ENV{DEVTYPE}==\"disk\", %s, "
                "ATTR{queue/%s}=\"%s\"\n",
                match, name, value);
    else
        fprintf(out, "# No rule can tell this device from another. At boot, run: echo %s >%s/%s\n",
                value, PRINTABLE(folder), name);
}

void udev_print_rules(FILE *out, const char *sysfs, const Result *result) {
    if (!drive_knobs_first(result->setting.knobs))
        fputs("# None of the drive's own knobs was tuned.\n", out);
    for (DriveKnob knob = 0; knob < DRIVE_KNOB_END; knob++) {
        const char *tuned = drive_knob_value(result->setting, knob);
        if (!tuned)
            continue;
        /* An imported result may hold any text. */
        char value[KNOB_TEXT_SIZE];
        TEXT_SET(value, tuned);
        text_make_name(value);
        CLEANUP(string_list_clear) StringList folders = {0};
        must_succeed(drive_knob_find(sysfs, &result->device, knob, &folders));
        if (folders.n == 0)
            fprintf(out, "# This host has no such drive to give %s=%s.\n", drive_knob_names[knob],
                    value);
        FOR_EACH(folder, folders)
            print_rule(out, *folder, knob, value);
    }
}

static void print(FILE *out, const Mount *mount) {
    const Result *result = &mount->result;
    /* The full stop keeps a backslash from joining the next line to the comment. */
    fprintf(out, "# Measured by aiotune on %s, for (%s).\n", PRINTABLE(KIND_TEXT(&result->device)),
            WORKLOAD_TEXT(&result->workload));
    udev_print_rules(out, "/sys", result);
}

const Format udev_format = {
    .name = "udev",
    .consumer = COMMAND_CONSUMER,
    .pattern = "^# Measured by aiotune on " ANY_LINE
               "((# No rule |# None of |# This host |ACTION==\"add[|]change\", )" ANY_LINE ")+$",
    .print = print,
};
