/* A worker becomes whoever asked, and keeps no capability. */
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/files.h"
#include "daemon/worker/worker.h"
#include "measure/workloads.h"

static int drop_capabilities(Error *error) {
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    /* Ambient capabilities outlast setresuid(), and go only with the permitted ones. */
    if (syscall(SYS_capset, &header, none) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return fail(error, errno, "cannot drop capabilities: %s", strerror(errno));
    return 0;
}

static int become(uid_t uid, gid_t gid, const NumberList *groups) {
    if (setgroups(groups->n, groups->items) < 0 || setresgid(gid, gid, gid) < 0 ||
        setresuid(uid, uid, uid) < 0)
        return -errno;
    return 0;
}

/* Opens an entry of a directory as that directory's owner. A symbolic link is an error. */
static int open_as_owner(int directory_fd, const char *name) {
    struct stat status;
    if (fstat(directory_fd, &status) < 0)
        return -errno;
    int before = setfsuid(status.st_uid);
    AUTO_CLOSE int fd = openat(directory_fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    int code = errno;
    setfsuid((uid_t)before);
    if (fd < 0)
        return -code;
    if (fstat(fd, &status) < 0 || S_ISLNK(status.st_mode))
        return -ELOOP;
    return take_fd(&fd);
}

/* The service's root lacks CAP_DAC_OVERRIDE and cannot enter other users' directories, so it takes
 * each step as the owner. It follows no link, so it reaches only what the path spells out. */
static int walk_as_owners(const char *path) {
    AUTO_CLOSE int fd = open("/", O_PATH | O_CLOEXEC);
    if (fd < 0)
        return -errno;
    char steps[PATH_MAX], *rest = NULL;
    TEXT_SET(steps, path);
    for (char *step = strtok_r(steps, "/", &rest); step; step = strtok_r(NULL, "/", &rest)) {
        AUTO_CLOSE int parent = take_fd(&fd);
        fd = open_as_owner(parent, step);
        if (fd < 0)
            return fd;
    }
    return take_fd(&fd);
}

static int open_as_caller(const Credentials *caller, const char *path) {
    /* With O_DIRECTORY, O_PATH sets off an automount. */
    int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 && errno == ENOTDIR)
        fd = open(path, O_PATH | O_CLOEXEC);
    if (fd >= 0)
        return fd;
    if (errno == EACCES && caller->uid == 0)
        return walk_as_owners(path);
    return -errno;
}

/* A job's path is canonical, so a link on it was put there while the job waited. */
static bool leads_elsewhere(int fd, const char *path) {
    char actual[PATH_MAX];
    return fd_path(fd, actual) < 0 || !streq(actual, path);
}

static int open_path(const WorkerRequest *request, const char *path, Error *error) {
    bool is_look_up = request->task == TASK_LOOK_UP;
    AUTO_CLOSE int fd = open_as_caller(&request->job.caller, path);
    if (fd < 0) {
        /* A job's I/O error marks its drive as failing. To a look-up, the path is just absent. */
        bool keeps_cause = !is_look_up && (fd == -EACCES || fd == -EIO);
        return fail(error, keeps_cause ? fd : ENOENT, "%s", strerror(-fd));
    }

    struct stat status;
    if (fstat(fd, &status) < 0)
        return fail_errno(error);
    if (!is_look_up && !S_ISDIR(status.st_mode))
        return fail(error, ENOTDIR, "it is not a directory; name a directory on the drive");
    if (request->task == TASK_RUN_JOB && leads_elsewhere(fd, path))
        return fail(error, ELOOP,
                    "it now leads elsewhere through a symbolic link, so nothing was written");
    return take_fd(&fd);
}

static int become_caller(const Credentials *caller, Error *error) {
    int r = become(caller->uid, caller->gid, &caller->groups);
    /* A daemon without privileges serves its own user, and root, who loses nothing by it. */
    if (r < 0 && caller->uid != geteuid() && caller->uid != 0)
        return fail(error, r, "the daemon runs as uid %u and cannot act as uid %u: %s", geteuid(),
                    caller->uid, strerror(-r));
    /* Root keeps its capabilities until it has become the directory's owner. */
    return caller->uid == 0 ? 0 : drop_capabilities(error);
}

/* The directory's group may be root's, as after a plain chown. A program gets its user's own. */
static int find_program_group(const char *program, uid_t owner, gid_t *ret, Error *error) {
    const struct passwd *account = getpwuid(owner);
    if (!account || account->pw_gid == 0)
        return fail(error, ENOTSUP,
                    "%s cannot run as the directory's owner, uid %u, which %s; choose a "
                    "directory on that drive that root or another user owns",
                    program, owner, account ? "is in root's group" : "has no account on this host");
    *ret = account->pw_gid;
    return 0;
}

/* Root works as the owner of the first directory that is not root's, so that the owner's quota and
 * permissions apply. The owner is read from the descriptor, which nobody can swap. `program` is the
 * one that the job runs, or NULL. */
static int become_owner(const int *fds, size_t n, const char *program, Error *error) {
    for (size_t i = 0; i < n; i++) {
        struct stat status;
        if (fstat(fds[i], &status) < 0)
            return fail_errno(error);
        if (status.st_uid == 0)
            continue;
        gid_t gid = status.st_gid;
        int r = program ? find_program_group(program, status.st_uid, &gid, error) : 0;
        if (r < 0)
            return r;
        r = become(status.st_uid, gid, &(NumberList){0});
        if (r < 0)
            return fail(error, r,
                        "the daemon cannot act as the directory's owner, uid %u: %s; give it "
                        "CAP_SETUID and CAP_SETGID, or choose a directory that root owns",
                        status.st_uid, strerror(-r));
        return 0;
    }
    return 0;
}

/* A consumer's program never runs as root. Root stays itself until it has made that program's
 * folder, and keeps an account for it as its saved user id, which it can take with no capability.
 */
static int reserve_account(const Consumer *consumer, uid_t data_owner, Error *error) {
    const char *name = workload_of(consumer)->account;
    const struct passwd *account = getpwnam(name) ?: getpwnam("nobody");
    if (data_owner != 0)
        account = getpwuid(data_owner);
    if (data_owner != 0 && (!account || account->pw_gid == 0))
        return fail(error, ENOTSUP,
                    "%s cannot run as its data directory's owner, uid %u, which needs an account "
                    "on this host outside root's group",
                    consumer->program, data_owner);
    if (!account || account->pw_uid == 0 || account->pw_gid == 0)
        return fail(error, ENOTSUP,
                    "%s must not run as root, and there is no account for it; create the user %s, "
                    "or choose a directory that another user owns",
                    consumer->program, name);
    gid_t gid = account->pw_gid;
    if (setgroups(0, NULL) < 0 || setresgid(gid, gid, gid) < 0 ||
        setresuid(0, 0, account->pw_uid) < 0)
        return fail(error, errno,
                    "the daemon cannot act as %s, to run %s: %s; give it CAP_SETUID and CAP_SETGID",
                    account->pw_name, consumer->program, strerror(errno));
    return 0;
}

static void tidy(int directory_fd) {
    FOR_EACH_CONSUMER(consumer)
        if (workload_of(consumer)->tidy)
            workload_of(consumer)->tidy(directory_fd);
}

/* 0 if there is no data directory, or it cannot be reached. The consumer then says which. */
static uid_t find_data_owner(const JobSpec *job) {
    const char *path = job->inputs.data_directory;
    AUTO_CLOSE int fd = path[0] == '/' ? open_as_caller(&job->caller, path) : -1;
    struct stat status;
    return fd >= 0 && fstat(fd, &status) == 0 ? status.st_uid : 0;
}

int identity_assume(WorkerRequest *request, int ret_fds[MAX_PATHS], Error *error) {
    const StringList *paths = &request->job.paths;
    int r = become_caller(&request->job.caller, error);
    if (r < 0)
        return r;

    for (size_t i = 0; i < paths->n; i++) {
        int fd = open_path(request, paths->items[i], error);
        if (fd < 0 && paths->n > 1)
            return fail(error, fd, "%s: %s", paths->items[i], error->message);
        if (fd < 0)
            return fd;
        ret_fds[i] = fd;
    }

    const Consumer *consumer = consumer_of(&request->job.workload);
    char *data = request->job.inputs.data_directory;
    if (workload_of(consumer)->find_data && !data[0])
        r = workload_of(consumer)->find_data(ret_fds[0], data, error);
    if (r < 0)
        return r;
    uid_t data_owner = find_data_owner(&request->job);

    bool runs_program = request->task == TASK_RUN_JOB && workload_of(consumer)->account;
    if (geteuid() == 0) {
        r = become_owner(ret_fds, paths->n, runs_program ? consumer->program : NULL, error);
        /* These tasks write nothing, so they may go on as root. */
        bool only_looks = request->task == TASK_LOOK_UP || request->task == TASK_DIAGNOSE;
        if (r < 0 && !only_looks)
            return r;
    }

    /* Root's leftovers hold files of a program's account, so this needs its capabilities. */
    for (size_t i = 0; request->tidy && i < paths->n; i++)
        tidy(ret_fds[i]);

    /* Without capabilities, root can read a user's data only through its saved user id. */
    bool needs_account = runs_program || data_owner != 0;
    r = needs_account && geteuid() == 0 ? reserve_account(consumer, data_owner, error) : 0;
    if (r < 0)
        return r;
    return drop_capabilities(error);
}
