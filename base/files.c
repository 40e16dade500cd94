#include "base/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "base/text.h"
#include "base/units.h"

const char *path_format(char *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (vsnprintf(buffer, PATH_MAX, format, arguments) >= PATH_MAX)
        buffer[0] = '\0';
    va_end(arguments);
    return buffer;
}

bool path_is_within(const char *path, const char *directory) {
    size_t length = strlen(directory);
    return streq(directory, "/") ||
           (strncmp(path, directory, length) == 0 && (path[length] == '/' || !path[length]));
}

const char *path_last_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

void path_trim_slashes(char *path) {
    for (size_t length = strlen(path); length > 1 && path[length - 1] == '/'; length--)
        path[length - 1] = '\0';
}

int fd_path(int fd, char ret[PATH_MAX]) {
    ssize_t length = readlink(PATH("/proc/self/fd/%d", fd), ret, PATH_MAX - 1);
    if (length < 0)
        return -errno;
    ret[length] = '\0';
    return 0;
}

int fd_read(int fd, size_t limit_bytes, char **ret, size_t *ret_size) {
    AUTO_FREE char *data = NULL;
    size_t size = 0, room = 0;
    for (;;) {
        if (size == room) {
            room = MIN(MAX(2 * room, 4096), limit_bytes + 1);
            char *grown = realloc(data, room + 1);
            if (!grown)
                return -ENOMEM;
            data = grown;
        }
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, data + size, room - size));
        if (got < 0)
            return -errno;
        if (got == 0)
            break;
        size += (size_t)got;
        if (size > limit_bytes)
            return -EFBIG;
    }
    data[size] = '\0';
    *ret = TAKE(data);
    if (ret_size)
        *ret_size = size;
    return 0;
}

int file_read(const char *path, size_t limit_bytes, char **ret, size_t *ret_size) {
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    return fd < 0 ? -errno : fd_read(fd, limit_bytes, ret, ret_size);
}

int file_read_text(const char *path, char *buffer, size_t size) {
    buffer[0] = '\0';
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return -errno;
    ssize_t got = TEMP_FAILURE_RETRY(read(fd, buffer, size - 1));
    if (got < 0)
        return -errno;
    buffer[got] = '\0';
    text_trim(buffer);
    return 0;
}

uint64_t file_read_number(const char *path, uint64_t fallback) {
    char text[32];
    uint64_t number;
    if (file_read_text(path, text, sizeof text) < 0 || parse_count(text, &number) < 0)
        return fallback;
    return number;
}

/* Gives `fd` the owner, mode and ACL of the file at `path`, or `mode` if there is no such file. */
static int inherit_access(int fd, const char *path, mode_t mode) {
    static const char acl_name[] = "system.posix_acl_access";
    struct stat old, own;
    if (lstat(path, &old) < 0 || !S_ISREG(old.st_mode))
        return fchmod(fd, mode) < 0 ? -errno : 0;
    if (fstat(fd, &own) < 0)
        return -errno;
    bool same_owner = own.st_uid == old.st_uid && own.st_gid == old.st_gid;
    if (!same_owner && fchown(fd, old.st_uid, old.st_gid) < 0)
        return -errno;
    if (fchmod(fd, old.st_mode & ALLPERMS) < 0)
        return -errno;

    char acl[8 * KIB];
    ssize_t acl_size = lgetxattr(path, acl_name, acl, sizeof acl);
    if (acl_size > 0 && fsetxattr(fd, acl_name, acl, (size_t)acl_size, 0) < 0)
        return -errno;
    return 0;
}

static int replace_by_rename(const char *path, const char *content, mode_t mode) {
    char temporary[PATH_MAX];
    if (!*path_format(temporary, "%s.XXXXXX", path))
        return -ENAMETOOLONG;
    AUTO_CLOSE int fd = mkostemp(temporary, O_CLOEXEC);
    if (fd < 0)
        return -errno;
    int r = write_all(fd, content, strlen(content));
    if (r == 0)
        r = inherit_access(fd, path, mode);
    if (r == 0 && (fsync(fd) < 0 || rename(temporary, path) < 0))
        r = -errno;
    if (r < 0)
        unlink(temporary);
    return r;
}

/* Whether replace_by_rename() failed for a reason that writing in place does not have. */
static bool only_prevents_rename(int r) {
    switch (-r) {
    case EPERM:        /* The caller may not give a new file the old one's owner or group. */
    case EINVAL:       /* That owner or group has no id in this user namespace. */
    case EBUSY:        /* The file is a mount point, as one shared with a container is. */
    case EACCES:       /* The directory is not writable. */
    case EROFS:        /* The directory is read-only, but the file may be mounted from elsewhere. */
    case ENAMETOOLONG: /* The name leaves no room for a suffix. */
        return true;
    default:
        return false;
    }
}

static int write_at(int fd, size_t offset, const char *data, size_t size) {
    if (lseek(fd, (off_t)offset, SEEK_SET) < 0)
        return -errno;
    return write_all(fd, data, size);
}

/* Cuts the file to `size` and waits until it is on the disk. */
static int finish_at(int fd, size_t size) {
    if (ftruncate(fd, (off_t)size) < 0 || fsync(fd) < 0)
        return -errno;
    return 0;
}

/* On failure it puts the old content back. */
static int replace_in_place(const char *path, const char *content) {
    AUTO_CLOSE int fd = open(path, O_RDWR | O_CLOEXEC | O_NOCTTY | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return -errno;
    AUTO_FREE char *old = NULL;
    size_t old_size = 0;
    int r = fd_read(fd, GIB, &old, &old_size);
    if (r < 0)
        return r;

    /* The part that needs new space goes first, so that a full disk leaves the old text whole. */
    size_t size = strlen(content);
    size_t overlap = MIN(size, old_size);
    r = write_at(fd, overlap, content + overlap, size - overlap);
    if (r == 0)
        r = write_at(fd, 0, content, overlap);
    if (r == 0)
        r = finish_at(fd, size);
    if (r < 0) {
        write_at(fd, 0, old, old_size);
        finish_at(fd, old_size);
    }
    return r;
}

static bool file_holds(const char *path, const char *content) {
    AUTO_FREE char *present = NULL;
    size_t size = 0;
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0 || fd_read(fd, strlen(content), &present, &size) < 0 || !present)
        return false;
    return size == strlen(content) && streq(present, content);
}

int file_replace(const char *path, const char *content, mode_t mode) {
    if (file_holds(path, content))
        return 0;
    int r = replace_by_rename(path, content, mode);
    struct stat status;
    if (only_prevents_rename(r) && lstat(path, &status) == 0 && S_ISREG(status.st_mode))
        r = replace_in_place(path, content);
    return r < 0 ? r : 1;
}

int file_create_like(const char *path, const char *content, const char *model) {
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return errno == EEXIST && file_holds(path, content) ? 0 : -errno;
    int r = write_all(fd, content, strlen(content));
    if (r == 0 && fsync(fd) < 0)
        r = -errno;
    if (r < 0) {
        unlink(path);
        return r;
    }
    /* A caller who may not give the file away keeps it, and then nobody else can read it. */
    inherit_access(fd, model, 0600);
    return 0;
}

int directory_make(const char *path, mode_t mode) {
    char partial[PATH_MAX];
    if (!*path_format(partial, "%s/", path))
        return -ENAMETOOLONG;
    for (char *slash = strchr(partial + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        bool made = mkdir(partial, mode) == 0;
        if (!made && errno != EEXIST)
            return -errno;
        /* mkdir() applies the umask, and chmod() does not. */
        if (made && chmod(partial, mode) < 0)
            return -errno;
        *slash = '/';
    }
    return 0;
}

int write_all(int fd, const void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, size - done));
        if (written < 0)
            return -errno;
        done += (size_t)written;
    }
    return 0;
}
