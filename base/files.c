#include "base/files.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "base/text.h"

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
    ssize_t got = fd < 0 ? -1 : TEMP_FAILURE_RETRY(read(fd, buffer, size - 1));
    if (got < 0)
        return -errno;
    buffer[got] = '\0';
    text_trim(buffer);
    return 0;
}

uint64_t file_read_number(const char *path, uint64_t fallback) {
    char text[32], *end;
    if (file_read_text(path, text, sizeof text) < 0 || !isdigit((unsigned char)text[0]))
        return fallback;
    uint64_t number = strtoull(text, &end, 10);
    return *end || number > INT64_MAX ? fallback : number;
}

static int inherit_access(int fd, const char *path, mode_t mode) {
    static const char acl_name[] = "system.posix_acl_access";
    struct stat old, new;
    if (stat(path, &old) < 0)
        return fchmod(fd, mode) < 0 ? -errno : 0;
    char acl[8 * KIB];
    ssize_t acl_size = getxattr(path, acl_name, acl, sizeof acl);
    if (fstat(fd, &new) < 0 ||
        ((new.st_uid != old.st_uid || new.st_gid != old.st_gid) &&
         fchown(fd, old.st_uid, old.st_gid) < 0) ||
        fchmod(fd, old.st_mode & 07777) < 0 ||
        (acl_size > 0 && fsetxattr(fd, acl_name, acl, (size_t)acl_size, 0) < 0))
        return -errno;
    return 0;
}

int file_replace(const char *path, const char *content, mode_t mode) {
    AUTO_FREE char *present = NULL;
    size_t size = strlen(content), present_size = 0;
    if (file_read(path, size, &present, &present_size) == 0 && present && present_size == size &&
        streq(present, content))
        return 0;

    char temporary[PATH_MAX];
    if (!*path_format(temporary, "%s.XXXXXX", path))
        return -ENAMETOOLONG;
    AUTO_CLOSE int fd = mkostemp(temporary, O_CLOEXEC);
    if (fd < 0)
        return -errno;
    int r = write_all(fd, content, size);
    if (r == 0)
        r = inherit_access(fd, path, mode);
    if (r == 0 && (fsync(fd) < 0 || rename(temporary, path) < 0))
        r = -errno;
    if (r < 0)
        unlink(temporary);
    return r < 0 ? r : 1;
}

int directory_make(const char *path, mode_t mode) {
    char partial[PATH_MAX];
    if (!*path_format(partial, "%s/", path))
        return -ENAMETOOLONG;
    for (char *slash = strchr(partial + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(partial, mode) == 0 ? chmod(partial, mode) < 0 : errno != EEXIST)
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
