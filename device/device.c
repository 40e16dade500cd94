#include "device/device.h"

#include <sys/sysmacros.h>
#include <sys/utsname.h>

#include "base/files.h"
#include "base/units.h"
#include "device/drive.h"

/* Deeper than any real stack. It ends a walk that goes in a circle. */
enum { MAX_LAYERS = 8 };

void stack_done(Stack *stack) {
    string_list_clear(&stack->drives);
    string_list_clear(&stack->layers);
}

/* The real directory of the whole disk that `link` is, or is a partition of. */
static bool find_disk(const char *link, char ret[PATH_MAX]) {
    if (!realpath(link, ret))
        return false;
    if (access(PATH("%s/partition", ret), F_OK) == 0)
        *strrchr(ret, '/') = '\0';
    return true;
}

static const char *mapper_kind(const char *disk) {
    char uuid[16];
    file_read_text(PATH("%s/dm/uuid", disk), uuid, sizeof uuid);
    if (starts_with(uuid, "LVM-"))
        return "lvm";
    if (starts_with(uuid, "CRYPT-"))
        return "crypt";
    return "dm";
}

static void note_layer(Stack *stack, const char *disk, size_t members) {
    char level[24], layer[64];
    if (file_read_text(PATH("%s/md/level", disk), level, sizeof level) == 0) {
        uint64_t chunk = file_read_number(PATH("%s/md/chunk_size", disk), 0);
        snprintf(layer, sizeof layer, "%s of %zu", level, members);
        if (chunk > 0)
            TEXT_APPEND(layer, " by %s", SIZE_TEXT(chunk));
        stack->repeats_writes |= !streq(level, "raid0") && !streq(level, "linear");
    } else {
        TEXT_SET(layer, mapper_kind(disk));
        if (members > 1)
            TEXT_APPEND(layer, " of %zu", members);
        /* sysfs does not say whether device-mapper stripes or mirrors. */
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
    if (!string_list_has(&stack->layers, disk))
        string_list_add(&stack->layers, disk);
    for (size_t i = 0; i < slaves.gl_pathc; i++) {
        char below[PATH_MAX];
        if (find_disk(slaves.gl_pathv[i], below))
            walk(stack, below, depth + 1);
    }
}

/* If a text filled its buffer, ends it with a hash, so that what was cut off still counts. */
static void mark_if_cut(char *text, size_t size, uint64_t hash) {
    enum { MARK_SIZE = sizeof "...0123456789abcdef" };
    if (strlen(text) == size - 1)
        snprintf(text + size - MARK_SIZE, MARK_SIZE, "...%016jx", (uintmax_t)hash);
}

typedef enum Repeats { KEEP_REPEATS, SKIP_REPEATS } Repeats;

/* Joins the text at `offset` in each drive. Sorting keeps it the same when kernel names swap. */
static void join(const Device *drives, size_t n, size_t offset, Repeats repeats, char *to,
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
        bool is_repeat = i > 0 && streq(texts[i], texts[i - 1]);
        if (!texts[i][0] || (is_repeat && repeats == SKIP_REPEATS))
            continue;
        text_append(to, size, "%s%s", to[0] ? ", " : "", texts[i]);
        hash = hash * 31 + text_hash(texts[i]);
    }
    mark_if_cut(to, size, hash);
}
#define JOIN(device, member, drives, n)                                           \
    join((drives), (n), offsetof(Device, member), SKIP_REPEATS, (device)->member, \
         sizeof(device)->member)

static void describe_members(const char *sysfs, const Stack *stack, Device *device) {
    size_t n = stack->drives.n;
    AUTO_FREE Device *drives = n ? calloc(n, sizeof *drives) : NULL;
    if (!drives)
        return;
    for (size_t i = 0; i < n; i++) {
        drive_describe(sysfs, stack->drives.items[i], &drives[i]);
        if (!drives[i].id[0])
            TEXT_APPEND(drives[i].id, "%s" UNNAMED_MEMBER "%s", drives[i].model,
                        SIZE_TEXT(drives[i].size_bytes));
    }
    JOIN(device, model, drives, n);
    JOIN(device, firmware, drives, n);
    JOIN(device, queue, drives, n);
    join(drives, n, offsetof(Device, id), KEEP_REPEATS, device->members, sizeof device->members);
    TEXT_SET(device->layout, stack->layout);
}

static void name_counters(const Stack *stack, const Device *device, Counters *ret) {
    if (stack->repeats_writes) {
        TEXT_SET(ret->names, device->name);
        return;
    }
    FOR_EACH(drive, stack->drives)
        TEXT_APPEND(ret->names, "%s%s", ret->names[0] ? " " : "", path_last_name(*drive));
}

/* `driver` is "md" or "dm". Without a UUID, the id stays empty and the filesystem's is used. */
static void take_id_from(const char *driver, const char *disk, Device *device) {
    char uuid[160];
    file_read_text(PATH("%s/%s/uuid", disk, driver), uuid, sizeof uuid);
    if (is_identifier(uuid))
        device_set_id(device, driver, uuid);
}

/* The kernel draws a new UUID for such an array each time that it is put together. */
static bool is_array_without_superblock(const char *disk) {
    char version[64];
    file_read_text(PATH("%s/md/metadata_version", disk), version, sizeof version);
    return streq(version, "none");
}

static void describe_disk(const char *sysfs, const char *disk, Device *device, Counters *counters) {
    CLEANUP(stack_done) Stack stack = {0};
    walk(&stack, disk, 0);
    if (stack.layout[0]) {
        drive_measure(disk, device);
        describe_members(sysfs, &stack, device);
        if (!is_array_without_superblock(disk))
            take_id_from("md", disk, device);
        take_id_from("dm", disk, device);
    } else {
        drive_describe(sysfs, disk, device);
    }
    drives_locate(sysfs, &stack.drives, device);
    name_counters(&stack, device, counters);
}

/* The kernel's name for a mount's source, without a look at /dev, which the service cannot see. */
static bool name_source(const char *sysfs, const char *source, char ret[PATH_MAX]) {
    if (!source || !starts_with(source, "/dev/"))
        return false;
    const char *name = path_last_name(source);
    text_copy(ret, PATH_MAX, name);
    if (!starts_with(source, "/dev/mapper/"))
        return true;

    CLEANUP(globfree) glob_t mapped = {0};
    glob(PATH("%s/class/block/dm-*", sysfs), 0, NULL, &mapped);
    for (size_t i = 0; i < mapped.gl_pathc; i++) {
        char mapped_name[160];
        file_read_text(PATH("%s/dm/name", mapped.gl_pathv[i]), mapped_name, sizeof mapped_name);
        if (streq(mapped_name, name))
            text_copy(ret, PATH_MAX, path_last_name(mapped.gl_pathv[i]));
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
    /* Backwards, so that the name and the sector size end up as those of the first drive. */
    for (size_t i = all.gl_pathc; i-- > 0;) {
        char disk[PATH_MAX];
        if (!find_disk(all.gl_pathv[i], disk))
            continue;
        walk(&stack, disk, 1);
        drive_measure(disk, device);
        size_bytes += device->size_bytes;
    }
    device->size_bytes = size_bytes;
    describe_members(sysfs, &stack, device);
    drives_locate(sysfs, &stack.drives, device);
    device_set_id(device, "btrfs", path_last_name(filesystem));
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

/* For ZFS, NFS, Lustre and the like. Results are shared between devices of one model, and nothing
 * is known of the drives behind these, so the model names the very thing that is mounted: a
 * server's export, which is the same from every host, or else a source on this host. */
static void describe_without_disk(MountEntry *mount, Device *device) {
    const char *type = mnt_fs_get_fstype(mount);
    const char *source = mnt_fs_get_source(mount) ?: "none";
    char model[PATH_MAX];
    snprintf(model, sizeof model, "%s %s", type, source);

    bool names_server = strstr(source, ":/") || starts_with(source, "//");
    struct utsname host;
    if (!names_server && uname(&host) == 0)
        TEXT_APPEND(model, " on %s", host.nodename);

    TEXT_SET(device->name, type);
    TEXT_SET(device->model, model);
    mark_if_cut(device->model, sizeof device->model, text_hash(model));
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
        describe_disk(sysfs, disk, ret, ret_counters);
    if (!ret->name[0])
        describe_without_disk(mount, ret);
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
    describe_disk(sysfs, disk, ret, &(Counters){0});
    return 0;
}

void stack_add(const char *sysfs, const char *name, Stack *stack) {
    char disk[PATH_MAX];
    if (find_named_disk(sysfs, name, disk))
        walk(stack, disk, 0);
}

void stack_of_device(const char *sysfs, const Device *device, Stack *stack) {
    if (!starts_with(device->id, "btrfs-")) {
        stack_add(sysfs, device->name, stack);
        return;
    }
    /* A btrfs on several drives has only its first for a name. */
    const char *filesystem = PATH("%s/fs/btrfs/%s", sysfs, device->id + strlen("btrfs-"));
    string_list_add(&stack->layers, filesystem);
    CLEANUP(globfree) glob_t members = {0};
    layer_find_members(filesystem, &members);
    for (size_t i = 0; i < members.gl_pathc; i++)
        stack_add(sysfs, path_last_name(members.gl_pathv[i]), stack);
}

void layer_find_members(const char *layer, glob_t *ret) {
    glob(PATH("%s/{slaves,devices}/*", layer), GLOB_BRACE, NULL, ret);
}

MountEntry *device_find_mount(const char *sysfs, MountTable *table, const char *name) {
    char wanted[PATH_MAX], disk[PATH_MAX];
    AUTO_MOUNT_ITERATOR struct libmnt_iter *iterator = mnt_new_iter(MNT_ITER_FORWARD);
    if (!find_named_disk(sysfs, name, wanted))
        return NULL;
    MountEntry *mount;
    while (mnt_table_next_fs(table, iterator, &mount) == 0)
        if (find_mount_disk(sysfs, mount, disk) && streq(disk, wanted))
            return mount;
    return NULL;
}

void device_describe_path(const char *path, Device *ret, Counters *ret_counters) {
    AUTO_MOUNTS MountTable *table = mounts_read(MOUNTINFO);
    MountEntry *mount = mounts_covering(table, path);
    if (mount)
        device_describe("/sys", table, mount, ret, ret_counters);
}

int device_read_activity(const char *path, Activity *ret) {
    Counters counters = {0};
    device_describe_path(path, &(Device){0}, &counters);
    return counters_read_activity("/sys", &counters, ret);
}
