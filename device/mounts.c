#include "device/mounts.h"

#include "base/files.h"

/* libmount skips a line that it cannot parse. */
MountTable *mounts_read(const char *path) {
    AUTO_MOUNTS MountTable *table = mnt_new_table();
    if (!table || mnt_table_parse_file(table, path) < 0)
        return NULL;
    return TAKE(table);
}

MountEntry *mounts_covering(MountTable *table, const char *path) {
    AUTO_MOUNT_ITERATOR struct libmnt_iter *iterator = mnt_new_iter(MNT_ITER_FORWARD);
    MountEntry *best = NULL, *entry;
    while (mnt_table_next_fs(table, iterator, &entry) == 0) {
        const char *target = mnt_fs_get_target(entry);
        if (!target || !mnt_fs_get_fstype(entry) || !path_is_within(path, target))
            continue;
        /* Of equals the last wins, since it lies on top. */
        if (!best || strlen(target) >= strlen(mnt_fs_get_target(best)))
            best = entry;
    }
    return best;
}

MountEntry *mounts_by_id(MountTable *table, int id) {
    AUTO_MOUNT_ITERATOR struct libmnt_iter *iterator = mnt_new_iter(MNT_ITER_BACKWARD);
    MountEntry *entry;
    while (mnt_table_next_fs(table, iterator, &entry) == 0)
        if (mnt_fs_get_id(entry) == id)
            return entry;
    return NULL;
}

static bool is_overlay(MountEntry *mount) {
    return streq(mnt_fs_get_fstype(mount), "overlay");
}

MountEntry *mounts_backing(MountTable *table, MountEntry *mount) {
    char *upper;
    size_t length;
    if (!is_overlay(mount) || mnt_fs_get_option(mount, "upperdir", &upper, &length) != 0)
        return mount;
    /* The kernel shows the path as it was given, and a relative one could lie anywhere. */
    if (!upper || upper[0] != '/')
        return mount;
    /* In a container the upper layer is a path on the host, which here leads back to an overlay. */
    MountEntry *backing = mounts_covering(table, PATH("%.*s", (int)length, upper));
    return backing && !is_overlay(backing) ? backing : mount;
}

static bool has_option(const char *options, const char *name) {
    return options && mnt_optstr_get_option(options, name, NULL, NULL) == 0;
}

static bool has_read_only_filesystem(MountEntry *mount) {
    const char *options = mnt_fs_get_fs_options(mount);
    /* After an error, newer kernels leave ext4 marked "rw" and add "emergency_ro". */
    return has_option(options, "ro") || has_option(options, "emergency_ro");
}

bool mounts_is_read_only(MountEntry *mount) {
    return has_option(mnt_fs_get_vfs_options(mount), "ro") || has_read_only_filesystem(mount);
}

bool mounts_is_protected(MountEntry *mount) {
    static const char *const folders[] = {"/usr", "/boot", "/efi", "/etc"};
    if (!mounts_is_read_only(mount) || has_read_only_filesystem(mount))
        return false;
    for (size_t i = 0; i < LENGTH(folders); i++)
        if (path_is_within(mnt_fs_get_target(mount), folders[i]))
            return true;
    return false;
}
