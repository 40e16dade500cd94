#include "device/mounts.h"

#include "base/files.h"

static int skip_bad_line(MountTable *table, const char *file, int line) {
    (void)table, (void)file, (void)line;
    return 1;
}

MountTable *mounts_read(const char *path) {
    AUTO_MOUNTS MountTable *table = mnt_new_table();
    if (!table || mnt_table_set_parser_errcb(table, skip_bad_line) < 0 ||
        mnt_table_parse_file(table, path) < 0)
        return NULL;
    return TAKE(table);
}

/* The entry with the highest positive rank. Of equals the last wins, since it lies on top. */
static MountEntry *find_best(MountTable *table, size_t (*rank)(MountEntry *, const void *),
                             const void *key) {
    AUTO_MOUNT_ITERATOR struct libmnt_iter *iterator = mnt_new_iter(MNT_ITER_FORWARD);
    if (!table || !iterator)
        return NULL;
    MountEntry *best = NULL, *entry;
    size_t highest = 1;
    while (mnt_table_next_fs(table, iterator, &entry) == 0) {
        if (!mnt_fs_get_target(entry) || !mnt_fs_get_fstype(entry))
            continue;
        size_t value = rank(entry, key);
        if (value >= highest) {
            highest = value;
            best = entry;
        }
    }
    return best;
}

static size_t rank_covering(MountEntry *entry, const void *path) {
    const char *target = mnt_fs_get_target(entry);
    return path_is_within(path, target) ? strlen(target) : 0;
}

static size_t rank_id(MountEntry *entry, const void *id) {
    return mnt_fs_get_id(entry) == *(const int *)id;
}

static size_t rank_number(MountEntry *entry, const void *number) {
    return mnt_fs_get_devno(entry) == *(const dev_t *)number;
}

MountEntry *mounts_covering(MountTable *table, const char *path) {
    return find_best(table, rank_covering, path);
}

MountEntry *mounts_by_id(MountTable *table, int id) {
    return find_best(table, rank_id, &id);
}

MountEntry *mounts_by_number(MountTable *table, dev_t number) {
    return find_best(table, rank_number, &number);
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

bool mounts_is_read_only(MountEntry *mount) {
    const char *filesystem_options = mnt_fs_get_fs_options(mount);
    /* After an error, newer kernels leave ext4 marked "rw" and add "emergency_ro". */
    return has_option(mnt_fs_get_vfs_options(mount), "ro") ||
           has_option(filesystem_options, "ro") || has_option(filesystem_options, "emergency_ro");
}
