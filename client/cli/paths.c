#include "client/cli/paths.h"

#include <sys/stat.h>

#include "base/files.h"
#include "base/text.h"

int resolve_directory(const char *typed, const char *verb, char ret[PATH_MAX], Error *error) {
    struct stat status;
    if (!realpath(typed, ret) || stat(ret, &status) < 0)
        return fail(error, errno == EIO ? EIO : ENOENT, "cannot %s %s: %s", verb, typed,
                    strerror(errno));
    if (!S_ISDIR(status.st_mode))
        return fail(error, ENOTDIR,
                    "cannot %s %s: it is not a directory; name a directory on the mounted drive",
                    verb, typed);
    return 0;
}

int resolve_target(const char *typed, char ret[PATH_MAX], uint64_t *ret_device_number,
                   Error *error) {
    struct stat status;
    char directory[PATH_MAX];
    *ret_device_number = 0;
    if (realpath(typed, ret) && stat(ret, &status) == 0) {
        if (S_ISBLK(status.st_mode))
            text_copy(ret, PATH_MAX, strrchr(ret, '/') + 1);
        else
            *ret_device_number = status.st_dev;
        return 0;
    }
    if (errno == ENAMETOOLONG || !typed[0])
        return fail(error, ENOENT, "cannot look up \"%s\": %s", typed, strerror(errno));

    if (starts_with(typed, "/dev/"))
        text_copy(ret, PATH_MAX, strrchr(typed, '/') + 1);
    else if (typed[0] != '/' && strchr(typed, '/') && getcwd(directory, sizeof directory))
        path_format(ret, "%s/%s", directory, typed);
    else
        text_copy(ret, PATH_MAX, typed);
    path_trim_slashes(ret);
    return 0;
}
