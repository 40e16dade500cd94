#include "daemon/device/location.h"

#include <fcntl.h>
#include <linux/btrfs.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>

#include "base/files.h"
#include "base/text.h"
#include "daemon/device/drive.h"

/* The first version of XFS's geometry, which every kernel answers. Its header is not in libc's set.
 */
typedef struct XfsGeometry {
    uint64_t before[8];
    unsigned char uuid[16];
    uint32_t after[7];
} XfsGeometry;
#define XFS_GET_GEOMETRY _IOR('X', 100, XfsGeometry)

/* clang-format off */
static DEFINE_SCHEMA(Counters, FIELD(Counters, names, AS_TEXT));

DEFINE_SCHEMA(Location,
    FIELD(Location, path, AS_STRING),
    FIELD(Location, mount_point, AS_STRING),
    FIELD(Location, awaited_mount, AS_STRING, OPTIONAL),
    FIELD(Location, device_number, AS_INT),
    FIELD(Location, on_root, AS_BOOL),
    FIELD(Location, device, OF(Device)),
    FIELD(Location, counters, OF(Counters)),
    FIELD(Location, free_bytes, AS_INT),
    FIELD(Location, total_bytes, AS_INT),
    FIELD(Location, health, OF(Findings), OPTIONAL));
/* clang-format on */

static MountEntry *find_mount(MountTable *table, int fd, const char *path) {
    char info[512];
    file_read_text(PATH("/proc/self/fdinfo/%d", fd), info, sizeof info);
    const char *id = strstr(info, "mnt_id:");
    MountEntry *mount =
        id ? mounts_by_id(table, (int)strtol(id + strlen("mnt_id:"), NULL, 10)) : NULL;
    return mount ? mount : mounts_covering(table, path);
}

/* On XFS f_fsid is only the device number, and on btrfs it differs between subvolumes. */
static int read_uuid(int directory_fd, const Location *location, bool xfs, unsigned char ret[16]) {
    AUTO_CLOSE int fd = openat(directory_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        fd = open(location->mount_point, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    XfsGeometry geometry = {0};
    struct btrfs_ioctl_fs_info_args info = {0};
    if (fd < 0 ||
        (xfs ? ioctl(fd, XFS_GET_GEOMETRY, &geometry) : ioctl(fd, BTRFS_IOC_FS_INFO, &info)) < 0)
        return -errno;
    memcpy(ret, xfs ? geometry.uuid : info.fsid, 16);
    return 0;
}

/* For a device that sysfs has no lasting name for. */
static int identify(int fd, const struct statfs *facts, MountEntry *mount, Location *location) {
    Device *device = &location->device;
    /* Reading a virtio disk's serial number sends it a command. */
    if (!device->layout[0] &&
        file_read_text(PATH("/sys/class/block/%s/serial", device->name), device->serial,
                       sizeof device->serial) == 0 &&
        device->serial[0]) {
        device_set_id(device, "virtio", device->serial);
        return 0;
    }

    unsigned char uuid[16] = {0};
    size_t size = sizeof uuid;
    if (facts->f_type == XFS_SUPER_MAGIC || facts->f_type == BTRFS_SUPER_MAGIC) {
        int r = read_uuid(fd, location, facts->f_type == XFS_SUPER_MAGIC, uuid);
        if (r < 0)
            return r;
    } else {
        size = sizeof facts->f_fsid;
        memcpy(uuid, &facts->f_fsid, size);
        if (memcmp(uuid, uuid + size, size) == 0)
            memcpy(uuid,
                   &(uint64_t){text_hash(
                       PATH("%s %s", mnt_fs_get_source(mount) ?: "", location->mount_point))},
                   size);
    }
    char text[2 * sizeof uuid + 1] = "";
    for (size_t i = 0; i < size; i++)
        TEXT_APPEND(text, "%02x", uuid[i]);
    device_set_id(device, "fs", text);
    return 0;
}

static int find_awaited_mount(Location *location) {
    AUTO_MOUNTS MountTable *fstab = mounts_read(mnt_get_fstab_path());
    MountEntry *entry = mounts_covering(fstab, location->path);
    if (!entry || strlen(mnt_fs_get_target(entry)) <= strlen(location->mount_point))
        return 0;
    return (location->awaited_mount = strdup(mnt_fs_get_target(entry))) ? 0 : -ENOMEM;
}

int location_examine(int fd, Location *ret, Error *error) {
    char path[PATH_MAX] = "";
    struct stat status;
    struct statfs facts;
    if (readlink(PATH("/proc/self/fd/%d", fd), path, sizeof path - 1) < 0 ||
        fstat(fd, &status) < 0 || fstatfs(fd, &facts) < 0)
        return fail(error, errno, "%s", strerror(errno));
    AUTO_MOUNTS MountTable *table = mounts_read(MOUNTINFO);
    MountEntry *mount = find_mount(table, fd, path), *root = mounts_covering(table, "/");
    if (!mount)
        return fail(error, ENOTSUP, "it is on no mount that " MOUNTINFO " lists");

    SCOPED(Location) location = {
        .path = strdup(path),
        .mount_point = strdup(mnt_fs_get_target(mount)),
        .device_number = status.st_dev,
        .on_root = root && mnt_fs_get_devno(mounts_backing(table, mount)) ==
                               mnt_fs_get_devno(mounts_backing(table, root)),
        .free_bytes = facts.f_bavail * (uint64_t)facts.f_frsize,
        .total_bytes = facts.f_blocks * (uint64_t)facts.f_frsize,
    };
    if (!location.path || !location.mount_point || find_awaited_mount(&location) < 0)
        return fail_memory(error);
    device_describe("/sys", table, mount, &location.device, &location.counters);
    int r = location.device.id[0] ? 0 : identify(fd, &facts, mount, &location);
    if (r < 0)
        return fail(error, r, "cannot read its filesystem's id: %s", strerror(-r));
    *ret = location;
    location = (Location){0};
    return 0;
}

int location_check_usable(int fd, const Location *location, Error *error) {
    struct statfs facts;
    if (fstatfs(fd, &facts) < 0)
        return fail(error, errno, "%s", strerror(errno));
    if (facts.f_type == TMPFS_MAGIC || facts.f_type == RAMFS_MAGIC || facts.f_blocks == 0)
        return fail(error, ENOTSUP,
                    "it is on %s, not on a drive, so there is no direct I/O to measure; choose a "
                    "directory on the drive",
                    location->device.filesystem);
    if (facts.f_flags & ST_RDONLY)
        return fail(error, EROFS,
                    "its filesystem is mounted read-only, and a sweep needs scratch files");
    if (faccessat(fd, ".", W_OK | X_OK, 0) < 0)
        return fail(error, errno,
                    "uid %u cannot create files there: %s; choose a directory that you can write",
                    getuid(), strerror(errno));
    return 0;
}

int location_check_still(int fd, const Location *location, uint32_t reserve_percent, Error *error) {
    char path[PATH_MAX] = "";
    struct statfs facts;
    if (readlink(PATH("/proc/self/fd/%d", fd), path, sizeof path - 1) < 0 ||
        !streq(path, location->path))
        return fail(error, ENOENT, "it was unmounted or moved during the job");
    if (fstatfs(fd, &facts) < 0)
        return fail(error, errno, "%s", strerror(errno));
    if (facts.f_bavail <= facts.f_blocks * reserve_percent / 200)
        return fail(error, ENOSPC,
                    "its filesystem filled up during the job, so the scratch space was given back");
    return 0;
}
