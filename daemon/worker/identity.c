#include "daemon/worker/identity.h"

#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <stdio.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/text.h"

static int drop_capabilities(void) {
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    /* Ambient capabilities outlast setresuid(), and go only with the permitted ones. */
    return syscall(SYS_capset, &header, none) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0
               ? -errno
               : 0;
}

static int become(uid_t uid, gid_t gid, const NumberList *groups) {
    if (setgroups(groups->n, groups->items) < 0 || setresgid(gid, gid, gid) < 0 ||
        setresuid(uid, uid, uid) < 0)
        return -errno;
    return 0;
}

/* The service's root cannot enter other users' directories, so each step that root is refused is
 * taken as that directory's owner. Following no link, it reaches only what the path spells out. */
static int walk_as_owners(const char *path) {
    char steps[PATH_MAX], *rest = NULL;
    TEXT_SET(steps, path);
    AUTO_CLOSE int fd = open("/", O_PATH | O_CLOEXEC);
    for (char *step = strtok_r(steps, "/", &rest); fd >= 0 && step;
         step = strtok_r(NULL, "/", &rest)) {
        AUTO_CLOSE int parent = take_fd(&fd);
        struct stat status;
        if (fstat(parent, &status) < 0)
            return -errno;
        int before = setfsuid(status.st_uid);
        fd = openat(parent, step, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        int code = errno;
        setfsuid((uid_t)before);
        if (fd < 0)
            return -code;
        if (fstat(fd, &status) < 0 || S_ISLNK(status.st_mode))
            return -ELOOP;
    }
    return fd < 0 ? -errno : take_fd(&fd);
}

/* A sweep's path is canonical, so a link on it was put there while the job waited. */
static bool leads_elsewhere(int fd, const char *path) {
    char link[32], actual[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    return readlink(link, actual, sizeof actual - 1) < 0 || !streq(actual, path);
}

static int open_path(const WorkerRequest *request, const char *path, Error *error) {
    /* With O_DIRECTORY, O_PATH sets off an automount. */
    AUTO_CLOSE int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 && errno == ENOTDIR)
        fd = open(path, O_PATH | O_CLOEXEC);
    int code = errno;
    if (fd < 0 && code == EACCES && request->job.caller.uid == 0 && (fd = walk_as_owners(path)) < 0)
        code = -take_fd(&fd);
    if (fd < 0)
        return fail(error, code == EACCES && request->task != TASK_LOOK_UP ? EACCES : ENOENT, "%s",
                    strerror(code));

    struct stat status;
    if (fstat(fd, &status) < 0)
        return fail(error, errno, "%s", strerror(errno));
    if (request->task != TASK_LOOK_UP && !S_ISDIR(status.st_mode))
        return fail(error, ENOTDIR, "it is not a directory; name a directory on the drive");
    if (request->task == TASK_RUN_JOB && leads_elsewhere(fd, path))
        return fail(error, ELOOP,
                    "it now leads elsewhere through a symbolic link, so nothing was written");
    return take_fd(&fd);
}

/* Root works as the owner of the first directory that is not root's, read from its descriptor. */
static void become_owner(const int *fds, size_t n) {
    struct stat status;
    for (size_t i = 0; i < n; i++)
        if (fstat(fds[i], &status) == 0 && status.st_uid != 0 &&
            become(status.st_uid, status.st_gid, &(NumberList){0}) == 0)
            return;
}

int identity_assume(const WorkerRequest *request, int ret_fds[MAX_PATHS], Error *error) {
    const Credentials *caller = &request->job.caller;
    int r = become(caller->uid, caller->gid, &caller->groups);
    /* A daemon without privileges serves its own user, and root, who loses nothing by it. */
    if (r < 0 && caller->uid != geteuid() && caller->uid != 0)
        return fail(error, r, "the daemon runs as uid %u and cannot act as uid %u: %s", geteuid(),
                    caller->uid, strerror(-r));
    if (caller->uid != 0 && (r = drop_capabilities()) < 0)
        return fail(error, r, "cannot drop capabilities: %s", strerror(-r));

    for (size_t i = 0; i < request->job.paths.n; i++) {
        r = open_path(request, request->job.paths.items[i], error);
        if (r < 0)
            return request->job.paths.n > 1
                       ? fail(error, r, "%s: %s", request->job.paths.items[i], error->message)
                       : r;
        ret_fds[i] = r;
    }

    if (caller->uid == 0)
        become_owner(ret_fds, request->job.paths.n);
    r = drop_capabilities();
    return r < 0 ? fail(error, r, "cannot drop capabilities: %s", strerror(-r)) : 0;
}
