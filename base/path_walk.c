#include "base/path_walk.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/text.h"

typedef struct Walk {
    int directory_fd;
    char rest[PATH_MAX]; /* What is left of the path, from that directory on. */
    unsigned links;
    bool ends_in_link;   /* The path's last name was a link. */
    uid_t foreign_owner; /* The user behind such a link, if that is not us or root. Else 0. */
} Walk;

static void walk_done(Walk *walk) {
    close_indirect(&walk->directory_fd);
}

void file_place_done(FilePlace *place) {
    close_indirect(&place->directory_fd);
}

static int enter(Walk *walk, const char *name, Error *error) {
    int fd = openat(walk->directory_fd, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return fail_errno(error);
    close_indirect(&walk->directory_fd);
    walk->directory_fd = fd;
    return 0;
}

/* Moves the first name of what is left into `ret`. */
static void take_name(Walk *walk, char ret[PATH_MAX]) {
    const char *name = walk->rest + strspn(walk->rest, "/");
    size_t length = strcspn(name, "/");
    text_copy(ret, length + 1, name);
    memmove(walk->rest, name + length, strlen(name + length) + 1);
}

static bool is_trusted(uid_t owner) {
    return owner == 0 || owner == geteuid();
}

/* The kernel's rule for fs.protected_symlinks. */
static int check_sticky(const Walk *walk, const char *name, uid_t owner, Error *error) {
    const mode_t shared = S_ISVTX | S_IWOTH;
    struct stat directory;
    if (fstat(walk->directory_fd, &directory) < 0)
        return fail_errno(error);
    if (is_trusted(owner) || owner == directory.st_uid || (directory.st_mode & shared) != shared)
        return 0;
    return fail(error, EACCES,
                "%s is a link that uid %u made in a directory that anyone may write, so it is not "
                "followed; remove it, or name another file",
                name, owner);
}

/* Puts the link's target in front of what is left. */
static int follow(Walk *walk, int link_fd, const char *name, uid_t owner, Error *error) {
    int r = check_sticky(walk, name, owner, error);
    if (r < 0)
        return r;
    walk->links++;
    if (walk->links > MAXSYMLINKS)
        return fail(error, ELOOP, "%s", strerror(ELOOP));
    char target[PATH_MAX] = "";
    if (readlinkat(link_fd, "", target, sizeof target - 1) < 0)
        return fail_errno(error);
    if (!walk->rest[0]) {
        walk->ends_in_link = true;
        walk->foreign_owner = is_trusted(owner) ? walk->foreign_owner : owner;
    }
    TEXT_SET(walk->rest, PATH("%s%s", target, walk->rest));
    if (!walk->rest[0])
        return fail(error, ENAMETOOLONG, "%s", strerror(ENAMETOOLONG));
    return target[0] == '/' ? enter(walk, "/", error) : 0;
}

static int check_missing(const Walk *walk, const char *name, Error *error) {
    if (errno != ENOENT || walk->rest[0])
        return fail_errno(error);
    if (walk->ends_in_link)
        return fail(error, ENOENT, "it is a link to %s, which does not exist; name that file",
                    name);
    return 1;
}

/* Goes one name further. Returns 1 if that was the file's. */
static int step(Walk *walk, char name[PATH_MAX], Error *error) {
    take_name(walk, name);
    if (!name[0])
        return fail(error, EISDIR, "it is not a regular file");
    AUTO_CLOSE int fd = openat(walk->directory_fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return check_missing(walk, name, error);
    struct stat status;
    if (fstat(fd, &status) < 0)
        return fail_errno(error);
    if (S_ISLNK(status.st_mode))
        return follow(walk, fd, name, status.st_uid, error);
    if (walk->rest[0])
        return enter(walk, name, error);
    if (!S_ISREG(status.st_mode))
        return fail(error, EISDIR, "it is not a regular file");
    if (walk->foreign_owner && walk->foreign_owner != status.st_uid)
        return fail(
            error, EACCES,
            "it is a link that uid %u made to a file of uid %u, so it is not followed; name "
            "the file itself",
            walk->foreign_owner, status.st_uid);
    return 1;
}

int path_walk(const char *path, FilePlace *ret, Error *error) {
    if (strlen(path) >= PATH_MAX)
        return fail(error, ENAMETOOLONG, "%s", strerror(ENAMETOOLONG));
    CLEANUP(walk_done) Walk walk = {.directory_fd = AT_FDCWD};
    TEXT_SET(walk.rest, path);
    char name[PATH_MAX] = "";
    int r = enter(&walk, path[0] == '/' ? "/" : ".", error);
    while (r == 0)
        r = step(&walk, name, error);
    if (r < 0)
        return r;
    path_format(ret->path, "/proc/self/fd/%d/%s", walk.directory_fd, name);
    ret->directory_fd = take_fd(&walk.directory_fd);
    return 0;
}
