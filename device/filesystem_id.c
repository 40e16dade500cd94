#include "device/filesystem_id.h"

#include <fcntl.h>
#include <linux/btrfs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/statfs.h>
#include <xfs/xfs.h>

#include "base/files.h"
#include "base/text.h"
#include "device/drive.h"

enum { UUID_BYTES = 16 };

static void set_id(Device *device, const void *bytes, size_t size) {
    char text[2 * UUID_BYTES + 1] = "";
    for (size_t i = 0; i < size; i++)
        TEXT_APPEND(text, "%02x", ((const unsigned char *)bytes)[i]);
    device_set_id(device, "fs", text);
}

/* An ioctl needs a descriptor that is open for reading. Any directory on the mount will do. */
static int ask_filesystem(int fd, MountEntry *mount, unsigned long request, void *ret) {
    AUTO_CLOSE int readable = openat(fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (readable < 0)
        readable = open(mnt_fs_get_target(mount), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (readable < 0 || ioctl(readable, request, ret) < 0)
        return -errno;
    return 0;
}

/* Its f_fsid is only the device number, which changes between boots. */
static int identify_xfs(int fd, MountEntry *mount, Device *device) {
    struct xfs_fsop_geom_v1 geometry = {0};
    int r = ask_filesystem(fd, mount, XFS_IOC_FSGEOMETRY_V1, &geometry);
    if (r == 0)
        set_id(device, geometry.uuid, UUID_BYTES);
    return r;
}

/* Its f_fsid differs between subvolumes. */
static int identify_btrfs(int fd, MountEntry *mount, Device *device) {
    struct btrfs_ioctl_fs_info_args info = {0};
    int r = ask_filesystem(fd, mount, BTRFS_IOC_FS_INFO, &info);
    if (r == 0)
        set_id(device, info.fsid, UUID_BYTES);
    return r;
}

int filesystem_identify(int fd, MountEntry *mount, Device *device) {
    struct statfs facts;
    if (fstatfs(fd, &facts) < 0)
        return -errno;
    if (facts.f_type == XFS_SUPER_MAGIC)
        return identify_xfs(fd, mount, device);
    if (facts.f_type == BTRFS_SUPER_MAGIC)
        return identify_btrfs(fd, mount, device);

    uint64_t id;
    memcpy(&id, &facts.f_fsid, sizeof id);
    /* NFS and FUSE have none. */
    if (id == 0)
        id = text_hash(PATH("%s %s", mnt_fs_get_source(mount) ?: "", mnt_fs_get_target(mount)));
    set_id(device, &id, sizeof id);
    return 0;
}
