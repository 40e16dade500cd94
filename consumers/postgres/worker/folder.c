#include "consumers/postgres/worker/folder.h"

#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/files.h"
#include "base/units.h"

/* Base backups skip names that begin so, should the directory become part of a cluster. */
#define FOLDER_NAME PATH("pgsql_tmp.aiotune.%u", geteuid())
#define MARKER_NAME "marker"
#define CLUSTER_NAME "cluster"

/* The janitor of a job that has just been stopped needs a moment. */
#define BUSY_WAIT_USEC (10 * SEC)
#define BUSY_RETRY_USEC (20 * MSEC)

enum { OPEN_FOLDER = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC, WALK_FDS = 8 };

/* With the folder's inode in it, a copy of the marker proves nothing of another folder. */
#define MARKER_TEXT(status)                                                                   \
    PATH("aiotune made this folder, inode %ju, for a throwaway PostgreSQL cluster, and will " \
         "remove it.\n",                                                                      \
         (uintmax_t)(status).st_ino)

/* A server that was killed leaves a small System V segment, which its pid file names. */
static void remove_segment(int cluster_fd) {
    enum { SEGMENT_LINE = 7 };
    AUTO_CLOSE int fd =
        openat(cluster_fd, "data/postmaster.pid", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    AUTO_FREE char *text = NULL;
    if (fd < 0 || fd_read(fd, 8 * KIB, &text, NULL) < 0)
        return;
    char *rest = text;
    const char *pid_text = strsep(&rest, "\n");
    char *line = NULL;
    for (int number = 2; number <= SEGMENT_LINE; number++)
        line = strsep(&rest, "\n");
    const char *id_text = line ? strrchr(line, ' ') : NULL;

    uint64_t pid;
    uint64_t id;
    struct shmid_ds segment;
    /* A server in single-user mode, as initdb runs it, puts a minus before its pid. */
    if (!id_text || parse_count(pid_text + (pid_text[0] == '-'), &pid) < 0 ||
        parse_count(id_text + 1, &id) < 0 || shmctl((int)id, IPC_STAT, &segment) < 0)
        return;
    if ((uint64_t)segment.shm_cpid == pid && segment.shm_nattch == 0)
        shmctl((int)id, IPC_RMID, NULL);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)type;
    if (walk->level > 0)
        remove(path);
    return 0;
}

/* As its owner, since root's worker has no capabilities. The walk follows no link or mount. */
static int empty_cluster(int folder_fd) {
    AUTO_CLOSE int fd = openat(folder_fd, CLUSTER_NAME, OPEN_FOLDER | O_PATH);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return -errno;
    uid_t before = geteuid();
    if (seteuid(status.st_uid) < 0)
        return -errno;
    remove_segment(fd);
    nftw(PATH("/proc/self/fd/%d/.", fd), remove_entry, WALK_FDS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    if (seteuid(before) < 0)
        abort();
    return 0;
}

/* The marker goes last, so that a removal that is cut short can be taken up again. */
static int remove_marked(int folder_fd, const struct stat *folder, int lock_flags) {
    AUTO_CLOSE int fd =
        openat(folder_fd, MARKER_NAME, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return errno == ENOENT ? 0 : -errno;
    if (flock(fd, lock_flags) < 0)
        return -errno;
    struct stat marker;
    AUTO_FREE char *text = NULL;
    if (fstat(fd, &marker) < 0 || !S_ISREG(marker.st_mode) || fd_read(fd, KIB, &text, NULL) < 0)
        return -EEXIST;
    if (marker.st_nlink == 0)
        return -EALREADY;

    /* An empty marker is of a job that ended before it had put anything else there. */
    if (text[0] && !streq(text, MARKER_TEXT(*folder)))
        return -EEXIST;
    if (text[0] && empty_cluster(folder_fd) == 0 &&
        unlinkat(folder_fd, CLUSTER_NAME, AT_REMOVEDIR) < 0)
        return -errno;
    if (faccessat(folder_fd, CLUSTER_NAME, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
        return -EEXIST;
    return unlinkat(folder_fd, MARKER_NAME, 0) < 0 ? -errno : 0;
}

/* -EWOULDBLOCK if it is in use, and -EALREADY if another process removed it meanwhile. */
static int remove_folder(int directory_fd, int folder_fd, int lock_flags) {
    struct stat status;
    if (fstat(folder_fd, &status) < 0)
        return -errno;
    if (status.st_uid != geteuid())
        return -EEXIST;
    int r = remove_marked(folder_fd, &status, lock_flags);
    if (r < 0)
        return r;
    /* This fails unless it is empty. */
    return unlinkat(directory_fd, FOLDER_NAME, AT_REMOVEDIR) < 0 ? -errno : 0;
}

static int remove_leftover(int directory_fd) {
    AUTO_CLOSE int fd = openat(directory_fd, FOLDER_NAME, OPEN_FOLDER);
    if (fd < 0)
        return errno == ENOENT ? 0 : -errno;
    return remove_folder(directory_fd, fd, LOCK_EX | LOCK_NB);
}

void cluster_folder_tidy(int directory_fd) {
    remove_leftover(directory_fd);
}

static int clear_the_way(int directory_fd, Error *error) {
    uint64_t deadline_usec = now_usec() + BUSY_WAIT_USEC;
    int r = remove_leftover(directory_fd);
    while ((r == -EWOULDBLOCK || r == -EALREADY) && now_usec() < deadline_usec) {
        usleep(BUSY_RETRY_USEC);
        r = remove_leftover(directory_fd);
    }
    if (r == -EWOULDBLOCK)
        return fail(error, ENOTSUP, "another sweep is using the folder %s there", FOLDER_NAME);
    if (r < 0 && r != -ENOENT)
        return fail(error, ENOTSUP,
                    "%s is in the way, and was left as it is, since it holds something that "
                    "aiotune cannot prove to be its own; move it away",
                    FOLDER_NAME);
    return 0;
}

/* Returns the marker's descriptor, locked. */
static int make_marker(int folder_fd) {
    AUTO_CLOSE int fd = openat(folder_fd, MARKER_NAME, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    struct stat status;
    if (fd < 0 || flock(fd, LOCK_EX) < 0 || fstat(folder_fd, &status) < 0)
        return -errno;
    const char *text = MARKER_TEXT(status);
    int r = write_all(fd, text, strlen(text));
    if (r < 0)
        return r;
    /* It has to outlast a power cut if anything else in the folder does. */
    return fsync(fd) < 0 ? -errno : take_fd(&fd);
}

/* Root cannot give a folder away without CAP_CHOWN, so the account makes its own. For that moment,
 * the group that they share may write in the outer one. Returns the descriptor. */
static int make_cluster(int folder_fd, uid_t account) {
    uid_t owner = geteuid();
    if (account != owner &&
        (fchown(folder_fd, owner, getegid()) < 0 || fchmod(folder_fd, 0730) < 0))
        return -errno;
    if (seteuid(account) < 0)
        return -errno;
    int fd = -1;
    if (mkdirat(folder_fd, CLUSTER_NAME, 0700) == 0)
        fd = openat(folder_fd, CLUSTER_NAME, OPEN_FOLDER);
    int r = fd < 0 ? -errno : fd;
    if (seteuid(owner) < 0)
        abort();
    fchmod(folder_fd, 0700);
    return r;
}

static int start_janitor(int directory_fd, int folder_fd, ClusterFolder *folder) {
    pid_t pid = fork();
    if (pid < 0)
        return -errno;
    if (pid > 0) {
        folder->janitor = pid;
        return 0;
    }
    prctl(PR_SET_NAME, "aiotuned-tidy");
    close(STDIN_FILENO); /* The daemon must see the worker's channel close. */
    close(folder->lock_fd);
    _exit(remove_folder(directory_fd, folder_fd, LOCK_EX) < 0);
}

static int fill_folder(int directory_fd, uid_t account, ClusterFolder *folder) {
    AUTO_CLOSE int folder_fd = openat(directory_fd, FOLDER_NAME, OPEN_FOLDER);
    struct stat status;
    if (folder_fd < 0 || fstat(folder_fd, &status) < 0)
        return -errno;
    if (status.st_uid != geteuid())
        return -EEXIST;

    int fd = make_marker(folder_fd);
    if (fd < 0)
        return fd;
    folder->lock_fd = fd;
    int r = start_janitor(directory_fd, folder_fd, folder);
    if (r < 0)
        return r;
    fd = make_cluster(folder_fd, account);
    if (fd < 0)
        return fd;
    folder->cluster_fd = fd;
    /* A change of the user id resets the guards that the worker set up. */
    if (setresuid(account, account, account) < 0 || prctl(PR_SET_DUMPABLE, 0) < 0 ||
        prctl(PR_SET_PDEATHSIG, SIGKILL) < 0)
        return -errno;
    return 0;
}

int cluster_folder_make(int directory_fd, ClusterFolder *ret, Error *error) {
    uid_t real;
    uid_t effective;
    uid_t account = 0;
    if (getresuid(&real, &effective, &account) < 0 || account == 0)
        return fail(error, ENOTSUP, "there is no account but root to run PostgreSQL as");
    int r = clear_the_way(directory_fd, error);
    if (r < 0)
        return r;

    umask(0077);
    if (mkdirat(directory_fd, FOLDER_NAME, 0700) < 0)
        return fail(error, errno, "cannot make the folder %s: %s", FOLDER_NAME, strerror(errno));
    ClusterFolder folder = CLUSTER_FOLDER_NONE;
    r = fill_folder(directory_fd, account, &folder);
    if (r < 0) {
        cluster_folder_done(&folder);
        remove_leftover(directory_fd);
        return fail(error, r, "cannot set up the folder %s: %s", FOLDER_NAME, strerror(-r));
    }
    *ret = folder;
    return 0;
}

void cluster_folder_done(ClusterFolder *folder) {
    close_indirect(&folder->cluster_fd);
    close_indirect(&folder->lock_fd);
    if (folder->janitor > 0)
        waitpid(folder->janitor, NULL, 0);
    *folder = CLUSTER_FOLDER_NONE;
}
