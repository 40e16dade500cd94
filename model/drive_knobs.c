#include "model/drive_knobs.h"

#include <glob.h>

#include "base/files.h"

/* Deeper than any real stack. */
enum { MAX_LAYERS = 8 };

const char *const drive_knob_names[] = {"scheduler", "nr_requests", "read_ahead_kb"};

bool is_drive_knob(const char *name) {
    for (DriveKnob knob = 0; knob < DRIVE_KNOB_END; knob++)
        if (streq(name, drive_knob_names[knob]))
            return true;
    return false;
}

const char *drive_knob_value(Setting setting, DriveKnob knob) {
    int k = knobs_find(setting.knobs, drive_knob_names[knob]);
    return k < 0 ? NULL : setting.knobs->items[k].choices[setting.values[k]];
}

const char *drive_knobs_first(const KnobSet *knobs) {
    for (size_t k = 0; k < knobs->n; k++)
        if (is_drive_knob(knobs->items[k].name))
            return knobs->items[k].name;
    return NULL;
}

static int add_folder(const char *folder, DriveKnob knob, StringList *folders) {
    if (string_list_has(folders, folder) ||
        access(PATH("%s/%s", folder, drive_knob_names[knob]), F_OK) < 0)
        return 0;
    return string_list_add(folders, folder);
}

/* Under NVMe's native multipath, nvme2n1 has its queues in hidden devices: nvme2c0n1 and so on. */
static bool find_paths(const char *sysfs, const char *name, glob_t *ret) {
    if (!starts_with(name, "nvme") || strchr(name, 'c'))
        return false;
    const char *namespace = strrchr(name, 'n');
    const char *pattern =
        PATH("%s/class/block/%.*sc[0-9]*%s", sysfs, (int)(namespace - name), name, namespace);
    return glob(pattern, 0, NULL, ret) == 0;
}

static int add_bottom(const char *sysfs, const char *link, unsigned depth, DriveKnob knob,
                      StringList *folders) {
    char disk[PATH_MAX];
    if (depth == MAX_LAYERS || !realpath(link, disk))
        return 0;
    if (access(PATH("%s/partition", disk), F_OK) == 0)
        *strrchr(disk, '/') = '\0';

    CLEANUP(globfree) glob_t below = {0};
    if (glob(PATH("%s/slaves/*", disk), GLOB_NOESCAPE, NULL, &below) != 0 &&
        !find_paths(sysfs, path_last_name(disk), &below))
        return add_folder(PATH("%s/queue", disk), knob, folders);
    int r = 0;
    for (size_t i = 0; r == 0 && i < below.gl_pathc; i++)
        r = add_bottom(sysfs, below.gl_pathv[i], depth + 1, knob, folders);
    return r;
}

/* The folder of the btrfs that the device or one of its partitions is in. */
static bool find_btrfs(const char *sysfs, const char *device, char ret[PATH_MAX]) {
    CLEANUP(globfree) glob_t members = {0};
    ret[0] = '\0';
    glob(PATH("%s/fs/btrfs/*/devices/*", sysfs), 0, NULL, &members);
    for (size_t i = 0; i < members.gl_pathc && !ret[0]; i++) {
        const char *name = path_last_name(members.gl_pathv[i]);
        if (!streq(name, device) &&
            access(PATH("%s/class/block/%s/%s", sysfs, device, name), F_OK) < 0)
            continue;
        size_t length = strlen(members.gl_pathv[i]) - strlen(name) - strlen("/devices/");
        path_format(ret, "%.*s", (int)length, members.gl_pathv[i]);
    }
    return ret[0];
}

int drive_knob_find(const char *sysfs, const Device *device, DriveKnob knob, StringList *folders) {
    const char *name = device->name;
    if (!name[0] || name[0] == '.' || strchr(name, '/'))
        return 0;
    const char *top = PATH("%s/class/block/%s", sysfs, name);
    char btrfs[PATH_MAX];
    bool is_btrfs = streq(device->filesystem, "btrfs") && find_btrfs(sysfs, name, btrfs);
    /* Btrfs has a readahead of its own, and ignores those of its devices. */
    if (knob == DRIVE_READ_AHEAD)
        return add_folder(is_btrfs ? PATH("%s/bdi", btrfs) : PATH("%s/queue", top), knob, folders);

    CLEANUP(globfree) glob_t members = {0};
    glob(is_btrfs ? PATH("%s/devices/*", btrfs) : top, 0, NULL, &members);
    int r = 0;
    for (size_t i = 0; r == 0 && i < members.gl_pathc; i++)
        r = add_bottom(sysfs, members.gl_pathv[i], 0, knob, folders);
    return r;
}

void queue_value_read(const char *path, char ret[QUEUE_VALUE_SIZE]) {
    char text[128];
    file_read_text(path, text, sizeof text);
    char *bracket = strchr(text, '[');
    char *value = bracket ? bracket + 1 : text;
    value[strcspn(value, "]")] = '\0';
    text_copy(ret, QUEUE_VALUE_SIZE, value);
}

void drive_knob_read(const Device *device, DriveKnob knob, char ret[QUEUE_VALUE_SIZE]) {
    CLEANUP(string_list_clear) StringList folders = {0};
    ret[0] = '\0';
    if (drive_knob_find("/sys", device, knob, &folders) == 0 && folders.n > 0)
        queue_value_read(PATH("%s/%s", folders.items[0], drive_knob_names[knob]), ret);
}
