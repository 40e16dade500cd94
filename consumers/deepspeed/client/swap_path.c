/* Finds the drive of an nvme_path, and whether that is mounted. */
#include <libgen.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/text.h"
#include "consumers/deepspeed/client/client.h"

/* Cuts names off the end of an absolute path until what is left exists. */
static int cut_to_existing(char *path, struct stat *ret_status, Error *error) {
    while (stat(path, ret_status) < 0) {
        if (errno != ENOENT && errno != ENOTDIR)
            return fail(error, ENOENT, "cannot look at %s: %s", path, strerror(errno));
        if (lstat(path, ret_status) == 0)
            return fail(error, ENOTDIR, "%s is a symbolic link to nothing", path);
        dirname(path);
    }
    return 0;
}

int swap_path_resolve(const char *nvme_path, SwapPath *ret, Error *error) {
    if (nvme_path[0] == '~' || strchr(nvme_path, '$'))
        return fail(error, ENOENT,
                    "DeepSpeed expands neither ~ nor variables, so the drive of %s is not known",
                    nvme_path);
    char absolute[PATH_MAX];
    char existing[PATH_MAX];
    if (nvme_path[0] == '/')
        TEXT_SET(absolute, nvme_path);
    else if (!getcwd(existing, sizeof existing) ||
             !*path_format(absolute, "%s/%s", existing, nvme_path))
        return fail(error, ENOENT, "cannot make an absolute path of %s", nvme_path);

    struct stat status;
    TEXT_SET(existing, absolute);
    int r = cut_to_existing(existing, &status, error);
    if (r < 0)
        return r;
    if (!S_ISDIR(status.st_mode))
        return fail(error, ENOTDIR, "%s is not a directory; name one on the mounted drive",
                    existing);
    SwapPath path = {.device = status.st_dev};
    if (!realpath(existing, path.directory))
        return fail(error, ENOENT, "cannot look at %s: %s", existing, strerror(errno));
    /* A device of the host that the job runs on need not exist on this one. */
    if (text_matches(path.directory, "^/dev(/mapper|/disk(/.*)?)?$"))
        return fail(error, ENOTDIR,
                    "%s is a device, not a directory; name one on the mounted drive", nvme_path);

    const char *rest = absolute + strlen(existing);
    rest += strspn(rest, "/");
    TEXT_SET(path.whole, path.directory);
    if (rest[0])
        TEXT_APPEND(path.whole, "%s%s", streq(path.directory, "/") ? "" : "/", rest);
    *ret = path;
    return 0;
}

/* The longest mount point in the table that holds the path, or "". */
static void find_mount_point(const char *table, const char *path, char ret[PATH_MAX]) {
    FILE *file = setmntent(table, "re");
    ret[0] = '\0';
    if (!file)
        return;
    for (const struct mntent *entry = getmntent(file); entry; entry = getmntent(file)) {
        char point[PATH_MAX];
        if (!realpath(entry->mnt_dir, point))
            TEXT_SET(point, entry->mnt_dir);
        if (point[0] == '/' && path_is_within(path, point) && strlen(point) > strlen(ret))
            text_copy(ret, PATH_MAX, point);
    }
    endmntent(file);
}

int swap_path_check_mounted(const SwapPath *path, Error *error) {
    char expected[PATH_MAX];
    char mounted[PATH_MAX];
    /* The variable is libmount's, which the daemon reads fstab with. */
    find_mount_point(getenv("LIBMOUNT_FSTAB") ?: _PATH_MNTTAB, path->whole, expected);
    find_mount_point("/proc/self/mounts", path->whole, mounted);
    if (mounted[0] && strlen(expected) > strlen(mounted))
        return fail(error, ENOMEDIUM, "the drive of %s is not mounted: fstab has it on %s",
                    path->whole, expected);

    bool among_mount_points = streq(path->directory, "/") || streq(path->directory, "/mnt") ||
                              streq(path->directory, "/media");
    if (among_mount_points && !streq(path->whole, path->directory) && strlen(mounted) <= 1)
        return fail(error, ENOENT,
                    "%s does not exist and would be made on the root filesystem, so its drive "
                    "seems not to be mounted here",
                    path->whole);
    return 0;
}
