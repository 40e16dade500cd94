#include "device/location.h"

#include <fcntl.h>
#include <linux/btrfs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <xfs/xfs.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/units.h"
#include "device/drive.h"

/* Only the mount's id tells a mount from one that has since covered it. Linux 5.8 added it. */
static MountEntry *find_mount_by_id(MountTable *table, int fd) {
#ifdef STATX_MNT_ID
    struct statx facts;
    if (statx(fd, "", AT_EMPTY_PATH, STATX_MNT_ID, &facts) == 0 && (facts.stx_mask & STATX_MNT_ID))
        return mounts_by_id(table, (int)facts.stx_mnt_id);
#endif
    (void)table, (void)fd;
    return NULL;
}

enum { UUID_BYTES = 16 };

static void set_id(Device *device, const void *bytes, size_t size) {
    char text[2 * UUID_BYTES + 1] = "";
    for (size_t i = 0; i < size; i++)
        TEXT_APPEND(text, "%02x", ((const unsigned char *)bytes)[i]);
    device_set_id(device, "fs", text);
}

/* `uuid` lies in the reply. An ioctl needs a descriptor that is open for reading, and any directory
 * on the mount will do. */
static int ask_for_uuid(int fd, MountEntry *mount, unsigned long request, void *reply,
                        const void *uuid, Device *device) {
    AUTO_CLOSE int readable = openat(fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (readable < 0)
        readable = open(mnt_fs_get_target(mount), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (readable < 0 || ioctl(readable, request, reply) < 0)
        return -errno;
    set_id(device, uuid, UUID_BYTES);
    return 0;
}

static int identify_filesystem(int fd, MountEntry *mount, Device *device) {
    struct statfs facts;
    if (fstatfs(fd, &facts) < 0)
        return -errno;
    /* XFS's f_fsid is only the device number, which changes between boots. */
    struct xfs_fsop_geom_v1 xfs = {0};
    if (facts.f_type == XFS_SUPER_MAGIC)
        return ask_for_uuid(fd, mount, XFS_IOC_FSGEOMETRY_V1, &xfs, xfs.uuid, device);
    /* That of btrfs differs between subvolumes. */
    struct btrfs_ioctl_fs_info_args btrfs = {0};
    if (facts.f_type == BTRFS_SUPER_MAGIC)
        return ask_for_uuid(fd, mount, BTRFS_IOC_FS_INFO, &btrfs, btrfs.fsid, device);

    uint64_t id;
    memcpy(&id, &facts.f_fsid, sizeof id);
    /* NFS and FUSE have none. */
    if (id == 0)
        id = text_hash(PATH("%s %s", mnt_fs_get_source(mount) ?: "", mnt_fs_get_target(mount)));
    set_id(device, &id, sizeof id);
    return 0;
}

/* Gives an id to a device for which device_describe() found none. */
static int identify(int fd, MountTable *table, MountEntry *mount, Device *device) {
    /* Reading a virtio disk's serial number sends it a command, so only a worker may. */
    if (!device->layout[0]) {
        file_read_text(PATH("/sys/class/block/%s/serial", device->name), device->serial,
                       sizeof device->serial);
        if (device->serial[0]) {
            device_set_id(device, "virtio", device->serial);
            return 0;
        }
    }

    /* An overlay has an id of its own, but it counts as the filesystem that takes its writes. */
    MountEntry *backing = mounts_backing(table, mount);
    if (backing != mount) {
        AUTO_CLOSE int backing_fd = open(mnt_fs_get_target(backing), O_PATH | O_CLOEXEC);
        if (backing_fd >= 0 && identify_filesystem(backing_fd, backing, device) == 0)
            return 0;
    }
    return identify_filesystem(fd, mount, device);
}

static bool is_on_root(MountTable *table, MountEntry *mount) {
    MountEntry *root = mounts_covering(table, "/");
    return root && mnt_fs_get_devno(mounts_backing(table, mount)) ==
                       mnt_fs_get_devno(mounts_backing(table, root));
}

static char *find_awaited_mount(const char *path, const char *mount_point) {
    AUTO_MOUNTS MountTable *fstab = mounts_read(mnt_get_fstab_path());
    MountEntry *entry = mounts_covering(fstab, path);
    if (!entry || strlen(mnt_fs_get_target(entry)) <= strlen(mount_point))
        return NULL;
    return must(strdup(mnt_fs_get_target(entry)));
}

int location_examine(int fd, Location *ret, Error *error) {
    char path[PATH_MAX];
    struct stat status;
    struct statfs facts;
    if (fd_path(fd, path) < 0 || fstat(fd, &status) < 0 || fstatfs(fd, &facts) < 0)
        return fail_errno(error);
    AUTO_MOUNTS MountTable *table = mounts_read(MOUNTINFO);
    MountEntry *mount = find_mount_by_id(table, fd);
    if (!mount)
        mount = mounts_covering(table, path);
    if (!mount)
        return fail(error, ENOTSUP, "it is on no mount that " MOUNTINFO " lists");

    SCOPED(Location) location = {
        .path = must(strdup(path)),
        .mount_point = must(strdup(mnt_fs_get_target(mount))),
        .awaited_mount = find_awaited_mount(path, mnt_fs_get_target(mount)),
        .device_number = status.st_dev,
        .on_root = is_on_root(table, mount),
        .free_bytes = facts.f_bavail * (uint64_t)facts.f_frsize,
        .total_bytes = facts.f_blocks * (uint64_t)facts.f_frsize,
    };
    device_describe("/sys", table, mount, &location.device, &location.counters);
    if (!location.device.id[0]) {
        int r = identify(fd, table, mount, &location.device);
        if (r < 0)
            return fail(error, r, "cannot read its filesystem's id: %s", strerror(-r));
    }
    *ret = TAKE_STRUCT(location);
    return 0;
}

int location_check_unprotected(const Location *location, Error *error) {
    AUTO_MOUNTS MountTable *table = mounts_read(MOUNTINFO);
    MountEntry *mount = mounts_covering(table, location->path);
    if (!mount || !mounts_is_protected(mount))
        return 0;
    return fail(error, EPERM,
                "the service's ProtectSystem=full makes it read-only for aiotuned; list it as "
                "ReadWritePaths= in a drop-in for aiotuned.service");
}

int location_check_usable(int fd, const Location *location, Error *error) {
    struct statfs facts;
    if (fstatfs(fd, &facts) < 0)
        return fail_errno(error);
    if (facts.f_type == TMPFS_MAGIC || facts.f_type == RAMFS_MAGIC || facts.f_blocks == 0)
        return fail(error, ENOTSUP,
                    "it is on %s, not on a drive, so there is no direct I/O to measure; choose a "
                    "directory on the drive",
                    location->device.filesystem);
    if (facts.f_flags & ST_RDONLY) {
        int r = location_check_unprotected(location, error);
        if (r < 0)
            return r;
        return fail(error, EROFS,
                    "its filesystem is mounted read-only, and a sweep needs scratch files");
    }
    if (faccessat(fd, ".", W_OK | X_OK, 0) < 0)
        return fail(error, errno,
                    "uid %u cannot create files there: %s; choose a directory that you can write",
                    getuid(), strerror(errno));
    return 0;
}

int location_check_not_full(const Location *location, Error *error) {
    /* A twentieth of a large drive is still room for a job. */
    uint64_t least_bytes = MIN(location->total_bytes / 20, GIB) + 32 * MIB;
    if (location->free_bytes >= least_bytes)
        return 0;
    return fail(error, ENOSPC, "its filesystem is full, with %s free",
                SIZE_TEXT(location->free_bytes));
}

int location_check_still(int fd, const Location *location, uint32_t reserve_percent, Error *error) {
    char path[PATH_MAX];
    struct statfs facts;
    if (fd_path(fd, path) < 0 || !streq(path, location->path))
        return fail(error, ENOENT, "it was unmounted or moved during the job");
    if (fstatfs(fd, &facts) < 0)
        return fail_errno(error);
    /* The job left the reserve free. It gives way once others have used half of that. */
    uint64_t reserve_blocks = facts.f_blocks * reserve_percent / 100;
    if (facts.f_bavail <= reserve_blocks / 2)
        return fail(error, ENOSPC, FILLED_UP_TEXT);
    return 0;
}

bool is_drive_fault(int code) {
    switch (-code) {
    case EIO:
    case EROFS:
    case ENODEV:
    case ENXIO:
    case EUCLEAN: /* ext4 and XFS give these two for damage that they have found. */
    case EBADMSG:
        return true;
    default:
        return false;
    }
}
