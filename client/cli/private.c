/* The calling user's own daemon, for hosts without the service. */
#include <dirent.h>
#include <fcntl.h>
#include <pwd.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include "client/cli/command.h"

#define EXIT_IDLE "60s"
#define START_USEC (30 * SEC)

/* A socket's path has at most 107 bytes, and our part of it up to 41. */
enum { LONGEST_BASE = 64 };

static const char *absolute_variable(const char *name) {
    const char *value = getenv(name);
    return value && value[0] == '/' ? value : NULL;
}

/* Apart for each host, since homes are often shared. */
static int find_state_directory(char ret[PATH_MAX], Error *error) {
    struct utsname names = {0};
    uname(&names);
    text_make_name(names.nodename);
    const char *base = absolute_variable("XDG_STATE_HOME");
    const char *home = absolute_variable("HOME");
    const struct passwd *user = base || home ? NULL : getpwuid(geteuid());
    if (user)
        home = user->pw_dir;
    if (!base && !home)
        return fail(error, EIO,
                    "a private daemon needs a folder for its results; set HOME or XDG_STATE_HOME");
    path_format(ret, "%s%s/aiotune/%s", base ? base : home, base ? "" : "/.local/state",
                names.nodename);
    int r = directory_make(ret, 0700);
    if (r < 0)
        return fail(error, EIO,
                    "cannot make %s for a private daemon's results: %s; set XDG_STATE_HOME to "
                    "a writable folder",
                    ret, strerror(-r));
    return 0;
}

static int claim_directory(const char *path, Error *error) {
    struct stat status;
    if ((mkdir(path, 0700) < 0 && errno != EEXIST) || lstat(path, &status) < 0)
        return fail(error, EIO, "cannot make %s for a private daemon's socket: %s", path,
                    strerror(errno));
    if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() || (status.st_mode & 0077))
        return fail(error, EIO,
                    "%s is not a directory that only you can use, so a private daemon's socket "
                    "cannot go there; remove it, or set XDG_RUNTIME_DIR",
                    path);
    return 0;
}

/* Batch jobs inherit an XDG_RUNTIME_DIR that is gone or someone else's. */
static int find_socket(const char *state, char ret[PATH_MAX], Error *error) {
    const char *bases[] = {absolute_variable("XDG_RUNTIME_DIR"), absolute_variable("TMPDIR"),
                           "/tmp"};
    int r = 0;
    for (size_t i = 0; i < LENGTH(bases); i++) {
        if (!bases[i] || strlen(bases[i]) > LONGEST_BASE)
            continue;
        const char *directory = PATH("%s/aiotune-%u", bases[i], geteuid());
        path_format(ret, "%s/%016jx.sock", directory, (uintmax_t)text_hash(state));
        r = claim_directory(directory, error);
        if (r == 0)
            break;
    }
    return r;
}

/* A daemon that is just leaving for idleness accepts the connection, but does not answer. */
static int try_socket(const char *path) {
    AUTO_CLOSE int fd = varlink_connect(path);
    struct ucred peer;
    if (fd < 0 || getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) < 0 ||
        peer.uid != geteuid())
        return -ECONNREFUSED;
    CLEANUP(reader_done) Reader reader = {0};
    AUTO_JSON json_object *call =
        varlink_call(SERVICE_INTERFACE ".GetInfo", json_object_new_object(), false);
    AUTO_JSON json_object *reply = NULL;
    if (varlink_send(fd, call) < 0 || reader_next(&reader, fd, &reply, &(Error){0}) < 0)
        return -ECONNREFUSED;
    return take_fd(&fd);
}

/* The state directory says where its daemon listens, since another login may have started it. */
static int try_running(const char *state) {
    char socket[PATH_MAX];
    if (file_read_text(PATH("%s/socket-path", state), socket, sizeof socket) < 0)
        return -ECONNREFUSED;
    return try_socket(socket);
}

static const char *find_program(char buffer[PATH_MAX]) {
    static const char *const beside[] = {"aiotuned", "../sbin/aiotuned"};
    char own[PATH_MAX];
    if (realpath("/proc/self/exe", own)) {
        *strrchr(own, '/') = '\0';
        for (size_t i = 0; i < LENGTH(beside); i++)
            if (access(path_format(buffer, "%s/%s", own, beside[i]), X_OK) == 0)
                return buffer;
    }
    return "aiotuned";
}

/* glibc has posix_spawn_file_actions_addclosefrom_np() only since 2.34. */
static void close_other_descriptors(posix_spawn_file_actions_t *actions) {
    DIR *folder = opendir("/proc/self/fd");
    if (!folder)
        return;
    for (const struct dirent *entry = readdir(folder); entry; entry = readdir(folder)) {
        uint64_t fd = 0;
        if (parse_count(entry->d_name, &fd) == 0 && fd > STDERR_FILENO)
            posix_spawn_file_actions_addclose(actions, (int)fd);
    }
    closedir(folder);
}

static int spawn(const char *state, const char *socket, const char *log, pid_t *ret, Error *error) {
    char buffer[PATH_MAX];
    const char *program = find_program(buffer), *config = PATH("%s/aiotune.conf", state);
    const char *words[] = {
        program,       "--socket", socket,
        "--state-dir", state,      "--exit-idle",
        EXIT_IDLE,     "--config", access(config, F_OK) == 0 ? config : "/dev/null",
        NULL};
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    /* It must keep no pipe of our caller's open, and must not get our Ctrl-C. */
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log,
                                     O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0600);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    close_other_descriptors(&actions);
    int r = posix_spawnp(ret, program, &actions, &attributes, (char **)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return r ? fail(error, EIO, "cannot start %s: %s", program, strerror(r)) : 0;
}

static int start(const char *state, Error *error) {
    char socket[PATH_MAX], said[sizeof error->message];
    const char *log = PATH("%s/daemon.log", state);
    pid_t pid = 0;
    int r = find_socket(state, socket, error);
    if (r == 0)
        r = spawn(state, socket, log, &pid, error);
    if (r < 0)
        return r;

    for (uint64_t deadline = now_usec() + START_USEC; now_usec() < deadline; usleep(2 * MSEC)) {
        int fd = try_socket(socket);
        if (fd >= 0) {
            file_replace(PATH("%s/socket-path", state), socket, 0600);
            notice("the aiotune service is not installed, so started a private daemon, with its "
                   "results in %s",
                   state);
            return fd;
        }
        if (waitpid(pid, NULL, WNOHANG) != 0)
            break;
    }
    file_read_text(log, said, sizeof said);
    return fail(error, EIO, "cannot start a private daemon: %s",
                said[0] ? said : "it did not answer");
}

int private_connect(Error *error) {
    char state[PATH_MAX];
    int r = find_state_directory(state, error);
    if (r < 0)
        return r;
    r = try_running(state);
    if (r >= 0)
        return r;

    /* Of several that start at once, one starts the daemon and the rest find it. */
    AUTO_CLOSE int lock = open(PATH("%s/start.lock", state), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (lock < 0 || TEMP_FAILURE_RETRY(flock(lock, LOCK_EX)) < 0)
        return fail(
            error, EIO,
            "cannot start a private daemon in %s: %s; set XDG_STATE_HOME to a writable folder",
            state, strerror(errno));
    r = try_running(state);
    return r >= 0 ? r : start(state, error);
}
