#include "daemon/device/device.h"

#include <glob.h>
#include <stdio.h>
#include <sys/sysmacros.h>

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "daemon/device/drive.h"

enum { MAX_LAYERS = 8 };

/* What a walk down a stack of block devices finds. */
typedef struct Stack {
    StringList drives; /* Directories in sysfs. */
    char layout[64];
    bool repeats_writes;
} Stack;

static void stack_done(Stack *stack) {
    string_list_clear(&stack->drives);
}

/* The real directory of the whole disk that `link` is, or is a partition of. */
static bool find_disk(const char *link, char ret[PATH_MAX]) {
    if (!realpath(link, ret))
        return false;
    if (access(PATH("%s/partition", ret), F_OK) == 0)
        *strrchr(ret, '/') = '\0';
    return true;
}

static void note_layer(Stack *stack, const char *disk, size_t members) {
    char level[24], uuid[16], layer[64];
    if (file_read_text(PATH("%s/md/level", disk), level, sizeof level) == 0) {
        uint64_t chunk = file_read_number(PATH("%s/md/chunk_size", disk), 0);
        snprintf(layer, sizeof layer, "%s of %zu", level, members);
        if (chunk > 0)
            TEXT_APPEND(layer, " by %s", SIZE_TEXT(chunk));
        stack->repeats_writes |= !streq(level, "raid0") && !streq(level, "linear");
    } else {
        file_read_text(PATH("%s/dm/uuid", disk), uuid, sizeof uuid);
        TEXT_SET(layer, starts_with(uuid, "LVM-")     ? "lvm"
                        : starts_with(uuid, "CRYPT-") ? "crypt"
                                                      : "dm");
        if (members > 1)
            TEXT_APPEND(layer, " of %zu", members);
        stack->repeats_writes |= members > 1;
    }
    if (!strstr(stack->layout, layer))
        TEXT_APPEND(stack->layout, "%s%s", stack->layout[0] ? " on " : "", layer);
}

static void walk(Stack *stack, const char *disk, unsigned depth) {
    CLEANUP(globfree) glob_t slaves = {0};
    if (depth == MAX_LAYERS || glob(PATH("%s/slaves/*", disk), GLOB_NOESCAPE, NULL, &slaves) != 0) {
        if (!string_list_has(&stack->drives, disk))
            string_list_add(&stack->drives, disk);
        return;
    }
    note_layer(stack, disk, slaves.gl_pathc);
    for (size_t i = 0; i < slaves.gl_pathc; i++) {
        char below[PATH_MAX];
        if (find_disk(slaves.gl_pathv[i], below))
            walk(stack, below, depth + 1);
    }
}

/* Joins one text of every drive, sorted, so that the order of kernel names does not show. */
static void join(const Device *drives, size_t n, size_t offset, bool distinct, char *to,
                 size_t size) {
    AUTO_FREE const char **texts = calloc(n, sizeof *texts);
    if (!texts)
        return;
    for (size_t i = 0; i < n; i++)
        texts[i] = (const char *)&drives[i] + offset;
    qsort(texts, n, sizeof *texts, compare_strings);

    uint64_t hash = 0;
    to[0] = '\0';
    for (size_t i = 0; i < n; i++) {
        if (!texts[i][0] || (distinct && i > 0 && streq(texts[i], texts[i - 1])))
            continue;
        text_append(to, size, "%s%s", to[0] ? ", " : "", texts[i]);
        hash = hash * 31 + text_hash(texts[i]);
    }
    /* What was cut off must still count. */
    if (strlen(to) == size - 1)
        snprintf(to + size - 20, 20, "...%016jx", (uintmax_t)hash);
}
#define JOIN(device, member, drives, n) \
    join((drives), (n), offsetof(Device, member), true, (device)->member, sizeof(device)->member)

static void describe_members(const Stack *stack, Device *device) {
    size_t n = stack->drives.n;
    AUTO_FREE Device *drives = n ? calloc(n, sizeof *drives) : NULL;
    if (!drives)
        return;
    for (size_t i = 0; i < n; i++) {
        drive_describe(stack->drives.items[i], &drives[i]);
        if (!drives[i].id[0])
            TEXT_APPEND(drives[i].id, "%s of %s", drives[i].model, SIZE_TEXT(drives[i].size_bytes));
    }
    JOIN(device, model, drives, n);
    JOIN(device, firmware, drives, n);
    JOIN(device, queue, drives, n);
    JOIN(device, numa_nodes, drives, n);
    join(drives, n, offsetof(Device, id), false, device->members, sizeof device->members);
    TEXT_SET(device->layout, stack->layout);
}

static void name_counters(const Stack *stack, const Device *device, Counters *ret) {
    if (stack->repeats_writes) {
        TEXT_SET(ret->names, device->name);
        return;
    }
    FOR_EACH(drive, stack->drives)
        TEXT_APPEND(ret->names, "%s%s", ret->names[0] ? " " : "", strrchr(*drive, '/') + 1);
}

static void describe_disk(const char *disk, Device *device, Counters *counters) {
    CLEANUP(stack_done) Stack stack = {0};
    char uuid[160];
    walk(&stack, disk, 0);
    if (!stack.layout[0]) {
        drive_describe(disk, device);
    } else {
        drive_measure(disk, device);
        describe_members(&stack, device);
        if (file_read_text(PATH("%s/md/uuid", disk), uuid, sizeof uuid) == 0 && uuid[0])
            device_set_id(device, "md", uuid);
        else if (file_read_text(PATH("%s/dm/uuid", disk), uuid, sizeof uuid) == 0 && uuid[0])
            device_set_id(device, "dm", uuid);
    }
    name_counters(&stack, device, counters);
}

/* The kernel's name for a mount's source, without a look at /dev, which the service cannot see. */
static bool name_source(const char *sysfs, const char *source, char ret[PATH_MAX]) {
    if (!source || !starts_with(source, "/dev/"))
        return false;
    const char *name = strrchr(source, '/') + 1;
    text_copy(ret, PATH_MAX, name);
    CLEANUP(globfree) glob_t names = {0};
    if (starts_with(source, "/dev/mapper/") &&
        glob(PATH("%s/class/block/dm-*", sysfs), 0, NULL, &names) == 0) {
        for (size_t i = 0; i < names.gl_pathc; i++) {
            char mapped[160];
            if (file_read_text(PATH("%s/dm/name", names.gl_pathv[i]), mapped, sizeof mapped) == 0 &&
                streq(mapped, name))
                text_copy(ret, PATH_MAX, strrchr(names.gl_pathv[i], '/') + 1);
        }
    }
    return true;
}

/* Returns false for a btrfs on one drive, which is just that drive. */
static bool describe_btrfs(const char *sysfs, const char *name, Device *device,
                           Counters *counters) {
    CLEANUP(globfree) glob_t own = {0};
    CLEANUP(globfree) glob_t all = {0};
    if (glob(PATH("%s/fs/btrfs/*/devices/%s", sysfs, name), 0, NULL, &own) != 0)
        return false;
    char *filesystem = own.gl_pathv[0];
    *strstr(filesystem + strlen(sysfs), "/devices/") = '\0';
    if (glob(PATH("%s/devices/*", filesystem), 0, NULL, &all) != 0 || all.gl_pathc < 2)
        return false;

    CLEANUP(stack_done) Stack stack = {0};
    uint64_t size_bytes = 0;
    TEXT_APPEND(stack.layout, "btrfs of %zu", all.gl_pathc);
    for (size_t i = all.gl_pathc; i-- > 0;) {
        char disk[PATH_MAX];
        if (!find_disk(all.gl_pathv[i], disk))
            continue;
        walk(&stack, disk, 1);
        drive_measure(disk, device);
        size_bytes += device->size_bytes;
    }
    device->size_bytes = size_bytes;
    describe_members(&stack, device);
    device_set_id(device, "btrfs", strrchr(filesystem, '/') + 1);
    /* Without a device on top, mirrored writes cannot be told from someone else's. */
    if (access(PATH("%s/allocation/data/single", filesystem), F_OK) == 0 ||
        access(PATH("%s/allocation/data/raid0", filesystem), F_OK) == 0)
        name_counters(&stack, device, counters);
    return true;
}

static bool find_mount_disk(const char *sysfs, MountEntry *mount, char ret[PATH_MAX]) {
    dev_t number = mnt_fs_get_devno(mount);
    char name[PATH_MAX];
    if (major(number) != 0)
        return find_disk(PATH("%s/dev/block/%u:%u", sysfs, major(number), minor(number)), ret);
    return name_source(sysfs, mnt_fs_get_source(mount), name) &&
           find_disk(PATH("%s/class/block/%s", sysfs, name), ret);
}

void device_describe(const char *sysfs, MountTable *table, MountEntry *mount, Device *ret,
                     Counters *ret_counters) {
    *ret = (Device){0};
    *ret_counters = (Counters){0};
    mount = mounts_backing(table, mount);
    const char *type = mnt_fs_get_fstype(mount);
    char name[PATH_MAX], disk[PATH_MAX];

    bool described = streq(type, "btrfs") && name_source(sysfs, mnt_fs_get_source(mount), name) &&
                     describe_btrfs(sysfs, name, ret, ret_counters);
    if (!described && find_mount_disk(sysfs, mount, disk))
        describe_disk(disk, ret, ret_counters);
    if (!ret->name[0]) {
        TEXT_SET(ret->name, type);
        TEXT_SET(ret->model, "no local block device");
    }
    TEXT_SET(ret->filesystem, type);
}

static bool find_named_disk(const char *sysfs, const char *name, char ret[PATH_MAX]) {
    return name[0] && name[0] != '.' && !strchr(name, '/') &&
           find_disk(PATH("%s/class/block/%s", sysfs, name), ret);
}

int device_describe_name(const char *sysfs, const char *name, Device *ret) {
    char disk[PATH_MAX];
    if (!find_named_disk(sysfs, name, disk))
        return -ENODEV;
    *ret = (Device){0};
    describe_disk(disk, ret, &(Counters){0});
    return 0;
}

void device_list_drives(const char *sysfs, const char *names, StringList *ret) {
    Stack stack = {0};
    char list[PATH_MAX], disk[PATH_MAX], *rest = NULL;
    TEXT_SET(list, names);
    for (char *name = strtok_r(list, " ", &rest); name; name = strtok_r(NULL, " ", &rest))
        if (find_named_disk(sysfs, name, disk))
            walk(&stack, disk, 0);
    *ret = stack.drives;
}

MountEntry *device_find_mount(const char *sysfs, MountTable *table, const char *name) {
    char wanted[PATH_MAX], disk[PATH_MAX];
    struct libmnt_iter *iterator = mnt_new_iter(MNT_ITER_FORWARD);
    MountEntry *found = NULL, *mount;
    if (table && iterator && find_named_disk(sysfs, name, wanted))
        while (!found && mnt_table_next_fs(table, iterator, &mount) == 0)
            if (find_mount_disk(sysfs, mount, disk) && streq(disk, wanted))
                found = mount;
    mnt_free_iter(iterator);
    return found;
}

/* The columns of a block device's `stat`. Those for writes lie four further on. */
enum { STAT_REQUESTS = 0, STAT_SECTORS = 2, STAT_WRITES = 4, STAT_COLUMNS = 7 };

static int read_column(const char *sysfs, const Counters *counters, size_t column, uint64_t factor,
                       uint64_t ret[DIRECTION_END]) {
    Counters list = *counters;
    uint64_t sums[STAT_COLUMNS] = {0};
    char *rest = NULL;
    for (char *name = strtok_r(list.names, " ", &rest); name; name = strtok_r(NULL, " ", &rest)) {
        char line[512], *field = line;
        if (file_read_text(PATH("%s/class/block/%s/stat", sysfs, name), line, sizeof line) < 0)
            return -ENODATA;
        for (size_t i = 0; i < LENGTH(sums); i++)
            sums[i] += strtoull(field, &field, 10);
    }
    if (sums[column] + sums[STAT_WRITES + column] == 0)
        return -ENODATA;
    ret[DIRECTION_READ] = sums[column] * factor;
    ret[DIRECTION_WRITE] = sums[STAT_WRITES + column] * factor;
    return 0;
}

int counters_read(const char *sysfs, const Counters *counters, uint64_t ret_bytes[DIRECTION_END]) {
    return read_column(sysfs, counters, STAT_SECTORS, 512, ret_bytes);
}

int counters_read_requests(const char *sysfs, const Counters *counters,
                           uint64_t ret[DIRECTION_END]) {
    return read_column(sysfs, counters, STAT_REQUESTS, 1, ret);
}
