#include "consumers/postgres/worker/locate.h"

#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <pwd.h>
#include <signal.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/files.h"
#include "base/memory.h"
#include "consumers/postgres/datadir.h"
#include "consumers/postgres/installed.h"
#include "consumers/postgres/knobs.h"

/* /var/lib/postgresql/15/main is this far below /var. */
enum { SEARCH_DEPTH = 4, MOST_FOLDERS = 20000 };
enum { OPEN_PLACE = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC };

/* Without a cluster: what pgtune gives a server with 16 GB. */
#define USUAL_SHARED_BUFFERS_BYTES (4 * GIB)

#define NAME_ONE "name the cluster with --pg-data, or give --pg-data none to tune without one"

/* The service's root cannot enter other users' directories, except as their owners. For any other
 * user this changes nothing. Returns the id to go back to. */
static uid_t act_as_owner(int fd) {
    struct stat status;
    bool may = geteuid() == 0 && fstat(fd, &status) == 0;
    return (uid_t)setfsuid(may ? status.st_uid : (uid_t)-1);
}

static bool has_entry(int fd, const char *name) {
    return fstatat(fd, name, &(struct stat){0}, 0) == 0;
}

static bool is_data_directory(int fd) {
    return has_entry(fd, "PG_VERSION");
}

/* A cluster's tools also walk its tablespaces, and a log that it keeps elsewhere. */
static bool is_part_of_cluster(int fd) {
    CLEANUP(globfree) glob_t found = {0};
    return is_data_directory(fd) || has_entry(fd, "archive_status") ||
           glob(PATH("/proc/self/fd/%d/PG_[0-9]*_[0-9]*", fd), 0, NULL, &found) == 0;
}

/* Of the directory and those above it, the highest that passes the test; or -ENOENT. Each database
 * has a PG_VERSION of its own, so the nearest would not do. */
static int open_outermost(int directory_fd, bool (*test)(int fd)) {
    AUTO_CLOSE int found = -1;
    AUTO_CLOSE int fd = fcntl(directory_fd, F_DUPFD_CLOEXEC, 0);
    char path[PATH_MAX] = "";
    while (fd >= 0 && !streq(path, "/") && fd_path(fd, path) >= 0) {
        AUTO_CLOSE int child = take_fd(&fd);
        uid_t before = act_as_owner(child);
        bool passes = test(child);
        fd = openat(child, "..", OPEN_PLACE);
        setfsuid(before);
        if (passes) {
            close_indirect(&found);
            found = take_fd(&child);
        }
    }
    return found < 0 ? -ENOENT : take_fd(&found);
}

typedef struct Search {
    dev_t device;
    size_t folders;
    StringList found;
} Search;

static void add_cluster(Search *search, int fd) {
    char path[PATH_MAX];
    if (fd_path(fd, path) >= 0)
        strings_add(&search->found, path);
}

static int search_folder(Search *search, int fd, unsigned depth);

static void search_entries(Search *search, int fd, unsigned depth) {
    DIR *folder = opendir(PATH("/proc/self/fd/%d/.", fd));
    if (!folder)
        return;
    for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder)) {
        bool may_be_folder = entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN;
        /* That prefix leaves out other sweeps' throwaway clusters. */
        if (!may_be_folder || entry->d_name[0] == '.' || starts_with(entry->d_name, "pgsql_tmp"))
            continue;
        AUTO_CLOSE int child = openat(fd, entry->d_name, OPEN_PLACE);
        if (child >= 0 && search_folder(search, child, depth + 1) < 0)
            break;
    }
    closedir(folder);
}

/* A folder that is closed to the caller counts as a cluster if it is the user postgres's. The
 * caller then hears that it cannot be read, and gets no advice for some other server. */
static bool may_hide_cluster(int fd, const struct stat *status) {
    const struct passwd *account = has_entry(fd, ".") ? NULL : getpwnam("postgres");
    return account && account->pw_uid == status->st_uid;
}

static int search_folder(Search *search, int fd, unsigned depth) {
    struct stat status;
    if (++search->folders > MOST_FOLDERS)
        return -E2BIG;
    if (fstat(fd, &status) < 0 || (depth > 0 && status.st_dev != search->device))
        return 0;
    search->device = status.st_dev;
    uid_t before = act_as_owner(fd);
    if (is_data_directory(fd) || may_hide_cluster(fd, &status))
        add_cluster(search, fd);
    else if (depth < SEARCH_DEPTH)
        search_entries(search, fd, depth);
    setfsuid(before);
    return 0;
}

static void search_done(Search *search) {
    string_list_clear(&search->found);
}

int postgres_find_data(int directory_fd, char ret[FOLDER_SIZE], Error *error) {
    CLEANUP(search_done) Search search = {0};
    AUTO_CLOSE int around = open_outermost(directory_fd, is_data_directory);
    search_folder(&search, around >= 0 ? around : directory_fd, 0);

    StringList found = search.found;
    if (found.n > 1) {
        qsort(found.items, found.n, sizeof *found.items, compare_strings);
        char list[KIB] = "";
        FOR_EACH(path, found)
            TEXT_APPEND(list, "%s%s", list[0] ? ", " : "", *path);
        return fail(error, EINVAL, "it holds %zu clusters (%s); say which to tune with --pg-data",
                    found.n, list);
    }
    if (search.folders > MOST_FOLDERS)
        return fail(error, EINVAL, "it has too many folders to look through; " NAME_ONE);
    if (found.n == 1 && strlen(found.items[0]) >= FOLDER_SIZE)
        return fail(error, ENOTSUP, "the path of its cluster is longer than %d bytes",
                    FOLDER_SIZE - 1);
    if (found.n == 1)
        text_copy(ret, FOLDER_SIZE, found.items[0]);
    return 0;
}

static bool can_work_in(int fd, dev_t device) {
    struct stat status;
    return fd >= 0 && fstat(fd, &status) == 0 && status.st_dev == device &&
           faccessat(fd, ".", W_OK | X_OK, 0) == 0;
}

/* ProtectSystem=full in the service's unit does this to a folder that all others can write. */
static int check_not_protected(int fd, Error *error) {
    char path[PATH_MAX];
    struct statvfs facts;
    if (fd < 0 || fstatvfs(fd, &facts) < 0 || !(facts.f_flag & ST_RDONLY) ||
        fd_path(fd, path) < 0 || !(path_is_within(path, "/usr") || path_is_within(path, "/etc")))
        return 0;
    return fail(
        error, ENOTSUP,
        "%s is read-only for the service, whose unit has ProtectSystem=full; run "
        "\"systemctl edit aiotuned\", add ReadWritePaths=%s under [Service], and restart it",
        path, path);
}

int postgres_open_workplace(int directory_fd, Error *error) {
    AUTO_CLOSE int cluster = open_outermost(directory_fd, is_part_of_cluster);
    AUTO_CLOSE int fd =
        cluster < 0 ? fcntl(directory_fd, F_DUPFD_CLOEXEC, 0) : openat(cluster, "..", OPEN_PLACE);
    struct stat own;
    struct stat parent;
    if (fd < 0 || fstat(directory_fd, &own) < 0 || fstat(fd, &parent) < 0)
        return fail_errno(error);
    char path[PATH_MAX] = "";
    if (cluster >= 0 && fd_path(cluster, path) < 0)
        return fail_errno(error);
    if (cluster >= 0 && parent.st_dev != own.st_dev)
        return fail(error, ENOTSUP,
                    "its whole filesystem belongs to the cluster in %s, where a throwaway one "
                    "would break pg_rewind and backups; make a folder on another filesystem of "
                    "that drive, and sweep it with --pg-data",
                    path);

    AUTO_CLOSE int made =
        cluster < 0 ? -1 : openat(fd, PATH("%s.aiotune", path_last_name(path)), OPEN_PLACE);
    if (can_work_in(made, own.st_dev))
        return take_fd(&made);
    int r = check_not_protected(fd, error);
    if (r < 0)
        return r;
    if (cluster < 0 || can_work_in(fd, own.st_dev))
        return take_fd(&fd);
    return fail(error, ENOTSUP,
                "a throwaway cluster in %s would break pg_rewind and backups, and uid %u cannot "
                "write beside it; make a folder for it: sudo install -d -m 700 -o %u %s",
                path, geteuid(), geteuid(), QUOTED(PATH("%s.aiotune", path)));
}

static int describe_cluster(const Inputs *inputs, uid_t runner, bool only_looks, Program *ret,
                            Error *error) {
    DataDir data;
    int r = datadir_read(inputs->data_directory, &data, error);
    /* To a look-up, zeros say that the cluster is gone. */
    if (r == -ENOENT && only_looks)
        return 0;
    if (r < 0)
        return r;
    if (!postgres_is_supported(data.major) && !only_looks)
        return fail(error, ENOTSUP,
                    "the cluster in %s is of PostgreSQL %u, and versions %d to %d are supported",
                    data.path, data.major, POSTGRES_OLDEST_MAJOR, POSTGRES_NEWEST_MAJOR);

    /* Advice for a cluster holds wherever its programs are. */
    Program server = {.major = data.major};
    r = only_looks ? 0
                   : datadir_find_programs(&data, inputs->program_folder, runner, &server, error);
    if (r < 0)
        return r;
    TEXT_SET(server.data_directory, data.path);
    settings_to_text(&data.conf.settings, server.settings);
    settings_to_text(&data.inherited, server.inherited_settings);
    *ret = server;
    return 0;
}

/* Root has the cluster's owner as its saved user id. */
static int describe_as_owner(const Inputs *inputs, bool only_looks, Program *ret, Error *error) {
    uid_t real;
    uid_t effective;
    uid_t account;
    if (getresuid(&real, &effective, &account) < 0)
        return fail_errno(error);
    setfsuid(account);
    int r = describe_cluster(inputs, account, only_looks, ret, error);
    setfsuid(effective);
    return r;
}

static int describe_installed(const char *bindir, Program *ret, uint32_t *ret_other_major,
                              Error *error) {
    int r = bindir[0] ? installed_examine(bindir, ret, error)
                      : installed_find(0, ret, ret_other_major, error);
    if (r < 0)
        return r;
    PgSettings usual = settings_built_in(ret->major);
    usual.values[PG_SHARED_BUFFERS] = USUAL_SHARED_BUFFERS_BYTES;
    settings_to_text(&usual, ret->settings);
    TEXT_SET(ret->inherited_settings, ret->settings);
    return 0;
}

int postgres_find_program(const Inputs *inputs, int directory_fd, Program *ret,
                          uint32_t *ret_other_major, Error *error) {
    Program server = {0};
    *ret_other_major = 0;
    int r = inputs->data_directory[0] == '/'
                ? describe_as_owner(inputs, directory_fd < 0, &server, error)
                : describe_installed(inputs->program_folder, &server, ret_other_major, error);
    if (r < 0)
        return r;
    AUTO_CLOSE int workplace = directory_fd < 0 ? -1 : postgres_open_workplace(directory_fd, error);
    if (directory_fd >= 0 && workplace < 0)
        return workplace;
    /* A change of the user id for files resets the guards that the worker set up. */
    if (prctl(PR_SET_DUMPABLE, 0) < 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) < 0)
        return fail(error, errno, "cannot guard the worker: %s", strerror(errno));
    server.named = server.major && inputs->program_folder[0];
    *ret = server;
    return 0;
}
