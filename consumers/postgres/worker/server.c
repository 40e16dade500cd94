#include "consumers/postgres/worker/server.h"

#include <fcntl.h>
#include <fts.h>
#include <math.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "consumers/postgres/installed.h"
#include "device/location.h"

/* The programs reach the folder through its descriptor. So they need no access to the directories
 * above it, and no name there can be too long for a socket or be misread as an option. */
#define FOLDER_PATH(cluster) PATH("/proc/self/fd/%d", (cluster)->folder.cluster_fd)
#define DATA_PATH(cluster) PATH("/proc/self/fd/%d/data", (cluster)->folder.cluster_fd)

#define SUPERUSER "aiotune"
#define READY_TEXT "database system is ready to accept connections"

enum { MAX_ARGUMENTS = 64 };

static const char *const common_options[] = {
    "--listen_addresses=",
    "--unix_socket_permissions=0700",
    /* Its segments are then files in the folder, which no crash can leave in /dev/shm. */
    "--dynamic_shared_memory_type=mmap",
    "--min_dynamic_shared_memory=16MB", /* So that a parallel scan needs none of those. */
    "--fsync=off",
    "--restart_after_crash=off",
    "--autovacuum=off",
    "--jit=off",
    "--log_checkpoints=off",
    "--log_line_prefix=",
    "--max_logical_replication_workers=0",
    NULL,
};

static const char *const *const duty_options[] = {
    [DUTY_LOAD] = (const char *const[]){"--wal_level=minimal", "--max_wal_senders=0",
                                        "--wal_skip_threshold=0", NULL},
    [DUTY_READ] = (const char *const[]){NULL},
    [DUTY_CACHED] = (const char *const[]){"--max_wal_senders=0", "--max_worker_processes=0", NULL},
};

/* Of two options with one name, the server takes the later. */
typedef struct CommandLine {
    const char *words[MAX_ARGUMENTS];
    size_t n;
    char settings[PG_NAMES][2 * KNOB_TEXT_SIZE];
} CommandLine;

static void add_words(CommandLine *line, const char *const *words) {
    for (; *words; words++)
        line->words[line->n++] = *words;
}

static void add_settings(CommandLine *line, const PgSettings *settings) {
    FOR_EACH_NAME(name, settings) {
        /* The huge pages that the host has set aside are the live server's. */
        int64_t value = name == PG_HUGE_PAGES ? HUGE_PAGES_OFF : settings->values[name];
        snprintf(line->settings[name], sizeof line->settings[name], "--%s=%s", pg_name(name),
                 PG_VALUE_TEXT(name, value));
        line->words[line->n++] = line->settings[name];
    }
}

static void set_soft_limit(unsigned resource, uint64_t value) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) < 0)
        return;
    limit.rlim_cur = MIN(value, limit.rlim_max);
    setrlimit(resource, &limit);
}

static _Noreturn void run_program(const Cluster *cluster, const char *const *arguments, int channel,
                                  int death_signal, pid_t parent) {
    if (prctl(PR_SET_PDEATHSIG, death_signal) < 0 || getppid() != parent)
        _exit(EXIT_NOT_RUN);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (dup2(channel, fd) < 0)
            _exit(EXIT_NOT_RUN);
    if (fcntl(cluster->folder.cluster_fd, F_SETFD, 0) < 0 ||
        fcntl(cluster->folder.lock_fd, F_SETFD, 0) < 0)
        _exit(EXIT_NOT_RUN);
    set_soft_limit(RLIMIT_NOFILE, cluster->limits.open_files);
    set_soft_limit(RLIMIT_MEMLOCK, cluster->limits.locked_bytes);
    installed_exec(arguments);
}

static int child_start(const Cluster *cluster, const char *const *arguments, int death_signal,
                       Child *ret, Error *error) {
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
        return fail(error, errno, "cannot start %s: %s", arguments[0], strerror(errno));
    AUTO_CLOSE int theirs = pair[1];
    AUTO_CLOSE int ours = pair[0];
    pid_t parent = getpid();
    pid_t pid = fork();
    if (pid == 0)
        run_program(cluster, arguments, theirs, death_signal, parent);
    if (pid < 0)
        return fail(error, errno, "cannot start %s: %s", arguments[0], strerror(errno));
    *ret = (Child){.pid = pid, .channel = must(fdopen(take_fd(&ours), "r"))};
    return 0;
}

/* With the signal 0, it only waits. Returns whether the child ended in success. */
static bool child_end(Child *child, int signal_number) {
    if (child->pid <= 0)
        return true;
    kill(child->pid, signal_number);
    int status = -1;
    waitpid(child->pid, &status, 0);
    fclose(child->channel);
    *child = (Child){0};
    return status == 0;
}

static void child_stop(Child *child) {
    child_end(child, SIGKILL);
}

static bool tells_of_failure(const char *line) {
    /* Each client that is still connected at a stop is told so, as if that were a failure. */
    if (strstr(line, "due to administrator command"))
        return false;
    return strcasestr(line, "error") || strstr(line, "FATAL") || strstr(line, "PANIC");
}

/* Reads until a line holds `wanted`, and returns whether one did. `ret_cause` gets the first line
 * that tells of a failure, or else the last one. */
static bool read_until(Child *child, const char *wanted, char ret_cause[ROW_SIZE]) {
    char line[ROW_SIZE];
    text_copy(ret_cause, ROW_SIZE, "it gave no reason");
    while (fgets(line, sizeof line, child->channel)) {
        if (wanted && strstr(line, wanted))
            return true;
        const char *text = text_trim(line);
        if (text[0] && !tells_of_failure(ret_cause))
            text_copy(ret_cause, ROW_SIZE, text);
    }
    return false;
}

/* The programs run in the C locale, so they quote strerror() as we know it. */
static int code_in(const char *text, int otherwise) {
    static const int codes[] = {EIO, EROFS, ENODEV, ENXIO, EUCLEAN, EBADMSG, ENOSPC, EDQUOT};
    for (size_t i = 0; i < LENGTH(codes); i++)
        if (strstr(text, strerror(codes[i])))
            return codes[i];
    return otherwise;
}

/* `what` failed, for the reason that a program gave. */
static int fail_with_cause(const char *what, const char *cause, int otherwise, Error *error) {
    int code = code_in(cause, otherwise);
    if (code == ENOSPC)
        return fail(error, code, FILLED_UP_TEXT " (%s)", cause);
    return fail(error, code, "%s: %s", what, cause);
}

static int child_await(Child *child, const char *failure, Error *error) {
    char cause[ROW_SIZE];
    read_until(child, NULL, cause);
    return child_end(child, 0) ? 0 : fail_with_cause(failure, cause, ENOTSUP, error);
}

/* When one of the server's processes fails, a client may hear only that it is gone. The server's
 * log then has the cause. */
static int fail_as_client(Cluster *cluster, const char *text, Error *error) {
    char logged[ROW_SIZE] = "";
    if (!code_in(text, 0) && cluster->server.pid > 0) {
        kill(cluster->server.pid, SIGQUIT);
        read_until(&cluster->server, NULL, logged);
    }
    return fail_with_cause("PostgreSQL failed", code_in(logged, 0) ? logged : text, ENOTSUP, error);
}

/* Waits for a row, as cluster_ask() does. */
static int receive(Cluster *cluster, size_t client, char *ret, Error *error) {
    static const char prefix[] = "ok|";
    char line[ROW_SIZE];
    if (!fgets(line, sizeof line, cluster->clients[client].channel))
        return fail_as_client(cluster, "psql ended without an answer", error);
    const char *text = text_trim(line);
    if (!starts_with(text, prefix))
        return fail_as_client(cluster, text, error);
    if (ret)
        text_copy(ret, ROW_SIZE, text + strlen(prefix));
    return 0;
}

int cluster_init(Cluster *cluster, Error *error) {
    /* Trust is safe, since only this account can reach the socket. */
    const char *const arguments[] = {PATH("%s/initdb", cluster->bindir),
                                     "--pgdata",
                                     DATA_PATH(cluster),
                                     "--username",
                                     SUPERUSER,
                                     "--auth-local=trust",
                                     "--auth-host=reject",
                                     "--no-locale",
                                     "--no-sync",
                                     NULL};
    Child initdb = {0};
    int r = child_start(cluster, arguments, SIGTERM, &initdb, error);
    if (r < 0)
        return r;
    return child_await(&initdb, "initdb failed", error);
}

static void end_clients(Cluster *cluster) {
    for (size_t i = 0; i < cluster->n_clients; i++)
        child_end(&cluster->clients[i], SIGKILL);
    cluster->n_clients = 0;
}

void cluster_done(Cluster *cluster) {
    end_clients(cluster);
    child_end(&cluster->server, SIGQUIT);
    cluster_folder_done(&cluster->folder);
}

static int start_server(Cluster *cluster, Duty duty, const PgSettings *settings, Error *error) {
    const char *const command[] = {PATH("%s/postgres", cluster->bindir),
                                   "-D",
                                   DATA_PATH(cluster),
                                   "-k",
                                   FOLDER_PATH(cluster),
                                   NULL};
    CommandLine line = {0};
    add_words(&line, command);
    add_words(&line, common_options);
    add_settings(&line, settings);
    add_words(&line, duty_options[duty]);

    /* On SIGQUIT the server stops its processes at once, and frees its shared memory. */
    int r = child_start(cluster, line.words, SIGQUIT, &cluster->server, error);
    if (r < 0)
        return r;
    char cause[ROW_SIZE];
    if (read_until(&cluster->server, READY_TEXT, cause))
        return 0;
    child_end(&cluster->server, SIGQUIT);
    return fail_with_cause("PostgreSQL did not start", cause, ENOEXEC, error);
}

static int start_client(Cluster *cluster, Error *error) {
    const char *const arguments[] = {PATH("%s/psql", cluster->bindir),
                                     "--no-psqlrc",
                                     "--quiet",
                                     "--no-align",
                                     "--tuples-only",
                                     "--set=ON_ERROR_STOP=1",
                                     "--host",
                                     FOLDER_PATH(cluster),
                                     "--username",
                                     SUPERUSER,
                                     "--dbname=postgres",
                                     NULL};
    size_t client = cluster->n_clients;
    int r = child_start(cluster, arguments, SIGKILL, &cluster->clients[client], error);
    if (r < 0)
        return r;
    cluster->n_clients++;
    return cluster_send(cluster, client, "SELECT 'ok', '';\n", error);
}

int cluster_start(Cluster *cluster, Duty duty, const PgSettings *settings, size_t n_clients,
                  Error *error) {
    int r = start_server(cluster, duty, settings, error);
    for (size_t i = 0; r == 0 && i < n_clients; i++)
        r = start_client(cluster, error);
    for (size_t i = 0; r == 0 && i < n_clients; i++)
        r = receive(cluster, i, NULL, error);
    return r;
}

int cluster_stop(Cluster *cluster, Error *error) {
    end_clients(cluster);
    /* SIGINT asks for a clean stop, after which the next start has nothing to recover. */
    kill(cluster->server.pid, SIGINT);
    return child_await(&cluster->server, "PostgreSQL did not stop cleanly", error);
}

int cluster_shared_memory(const Cluster *cluster, const PgSettings *settings, uint64_t *ret_bytes,
                          Error *error) {
    const char *const command[] = {PATH("%s/postgres", cluster->bindir),
                                   "-C",
                                   "shared_memory_size",
                                   "-D",
                                   DATA_PATH(cluster),
                                   NULL};
    CommandLine line = {0};
    add_words(&line, command);
    add_settings(&line, settings);
    CLEANUP(child_stop) Child child = {0};
    int r = child_start(cluster, line.words, SIGKILL, &child, error);
    if (r < 0)
        return r;

    /* The other lines are its log. */
    char row[ROW_SIZE];
    char cause[ROW_SIZE] = "it gave no reason";
    uint64_t mib = 0;
    while (fgets(row, sizeof row, child.channel))
        if (parse_count(text_trim(row), &mib) < 0)
            TEXT_SET(cause, row);
    if (mib == 0 || mib > UINT32_MAX)
        return fail_with_cause("PostgreSQL did not tell its shared memory", cause, ENOTSUP, error);
    *ret_bytes = mib * MIB;
    return 0;
}

int cluster_send(Cluster *cluster, size_t client, const char *text, Error *error) {
    int fd = fileno(cluster->clients[client].channel);
    for (size_t left = strlen(text); left > 0;) {
        ssize_t sent = send(fd, text, left, MSG_NOSIGNAL);
        /* The client has ended, and its last words say why. */
        if (sent < 0)
            return receive(cluster, client, NULL, error) ?: -ENOTSUP;
        text += sent;
        left -= (size_t)sent;
    }
    return 0;
}

int cluster_ask(Cluster *cluster, size_t client, const char *sql, char *ret, Error *error) {
    return cluster_send(cluster, client, sql, error) ?: receive(cluster, client, ret, error);
}

int cluster_receive_numbers(Cluster *cluster, size_t client, double *ret, size_t n, Error *error) {
    char row[ROW_SIZE];
    int r = receive(cluster, client, row, error);
    if (r < 0)
        return r;
    const char *column = row;
    for (size_t i = 0; i < n; i++) {
        char *end;
        ret[i] = strtod(column, &end);
        if (end == column || !isfinite(ret[i]) || ret[i] < 0)
            return fail(error, ENOTSUP, "PostgreSQL gave \"%s\" in place of %zu numbers", row, n);
        column = end + (*end == '|');
    }
    return 0;
}

int cluster_open_file(const Cluster *cluster, const char *path) {
    int fd = open(PATH("%s/%s", DATA_PATH(cluster), path), O_RDONLY | O_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

static uint64_t write_back_files(const Cluster *cluster, unsigned flags) {
    char *roots[] = {(char *)DATA_PATH(cluster), NULL};
    FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);
    if (!walk)
        return 0;
    uint64_t bytes = 0;
    for (FTSENT *entry = fts_read(walk); entry; entry = fts_read(walk)) {
        if (entry->fts_info != FTS_F)
            continue;
        AUTO_CLOSE int fd = open(entry->fts_accpath, O_RDONLY | O_CLOEXEC);
        if (fd >= 0 && sync_file_range(fd, 0, 0, flags) == 0)
            bytes += (uint64_t)entry->fts_statp->st_size;
    }
    fts_close(walk);
    return bytes;
}

/* In two passes, so that a thousand small files do not each wait for the one before. */
uint64_t cluster_write_back(const Cluster *cluster) {
    write_back_files(cluster, SYNC_FILE_RANGE_WRITE);
    return write_back_files(cluster, SYNC_FILE_RANGE_WAIT_BEFORE);
}
