#include "client/cli/mount_name.h"

#include "client/cli/paths.h"

int resolve_directory_or_mount(Link *link, const char *typed, const char *verb, char ret[PATH_MAX],
                               Mount *ret_mount, Error *error) {
    int as_directory = resolve_directory(typed, verb, ret, error);
    if (as_directory == 0 || as_directory == -EIO || !typed[0] || strchr(typed, '/'))
        return as_directory;

    SCOPED(MountListing) list = {0};
    Error lookup;
    int r = CALL(link, ListMounts, NULL, &list, &lookup);
    if (r < 0)
        return fail(error, r, "%s. If it is a mount's name: %s", error->message, lookup.message);
    char names[256] = "";
    FOR_EACH(mount, list.mounts) {
        TEXT_APPEND(names, "%s%s", names[0] ? ", " : "; the mounts are ", mount->name);
        if (!streq(mount->name, typed))
            continue;
        /* Its path then leads to the filesystem underneath. A drive that hangs counts as missing
         * too, and that is for a check to find. */
        if (mount->state == MOUNT_MISSING && !streq(verb, "check"))
            return fail(error, ENOENT, "cannot %s %s (%s): %s", verb, typed, mount->path,
                        why_missing(mount));
        text_copy(ret, PATH_MAX, mount->path);
        if (ret_mount)
            *ret_mount = TAKE_STRUCT(*mount);
        return 0;
    }
    if (as_directory != -ENOENT)
        return as_directory;
    return fail(error, ENOENT, "cannot %s %s: no directory or mount has that name%s", verb, typed,
                names);
}
