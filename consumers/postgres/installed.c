#include "consumers/postgres/installed.h"

#include <fcntl.h>
#include <glob.h>
#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"

/* What `postgres --version` prints stands in the program as one string, which begins so. */
#define VERSION_PREFIX "postgres (PostgreSQL) "

/* Where Debian, the project's own RPMs and a build from source put the programs. */
#define USUAL_PLACES "{/usr/lib/postgresql/*,/usr/pgsql-*,/usr/local/pgsql}/bin"

/* Far more than a build with debugging information takes. */
#define MAX_PROGRAM_BYTES GIB

#define MAX_OUTPUT_BYTES MIB

#define WHAT_TO_INSTALL "install the package postgresql on Debian, or postgresql-server on RHEL"

/* Reads the file in pieces, which overlap so that one of them holds the whole string. */
static int search_version(int fd, Program *server) {
    enum { PIECE_BYTES = 64 * KIB, OVERLAP_BYTES = sizeof VERSION_PREFIX + sizeof server->version };
    char piece[PIECE_BYTES + OVERLAP_BYTES + 1];
    for (off_t offset = 0; offset < (off_t)MAX_PROGRAM_BYTES; offset += PIECE_BYTES) {
        ssize_t size = pread(fd, piece, sizeof piece - 1, offset);
        if (size <= 0)
            return size < 0 ? -errno : 0;
        piece[size] = '\0';
        const char *found = memmem(piece, (size_t)size, VERSION_PREFIX, strlen(VERSION_PREFIX));
        if (!found || found >= piece + PIECE_BYTES)
            continue;
        const char *version = found + strlen(VERSION_PREFIX);
        TEXT_APPEND(server->version, "%.*s",
                    (int)strspn(version, "0123456789.abcdefghijklmnopqrstuvwxyz"), version);
        break;
    }
    return 0;
}

/* -ENOEXEC if the file is no PostgreSQL server. */
static int read_version(const char *path, Program *server) {
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return -errno;
    if (!S_ISREG(status.st_mode))
        return -ENOEXEC;
    int r = search_version(fd, server);
    if (r < 0)
        return r;
    uint64_t major = next_count(&(const char *){server->version});
    server->major = (uint32_t)major;
    return major > 0 && major <= UINT32_MAX ? 0 : -ENOEXEC;
}

int installed_examine(const char *bindir, Program *ret, Error *error) {
    Program server = {0};
    if (bindir[0] != '/' || strlen(bindir) >= sizeof server.folder)
        return fail(error, EINVAL,
                    "PostgreSQL's folder must be an absolute path of under %zu bytes",
                    sizeof server.folder);
    TEXT_SET(server.folder, bindir);

    int r = read_version(PATH("%s/postgres", bindir), &server);
    if (r == -ENOENT || r == -ENOTDIR)
        return fail(error, ENOENT,
                    "there is no program postgres in %s; name the folder that pg_config --bindir "
                    "prints, or " WHAT_TO_INSTALL,
                    bindir);
    if (r == -ENOEXEC)
        return fail(error, r, "%s/postgres is not PostgreSQL's server program", bindir);
    if (r < 0)
        return fail(error, r, "cannot read %s/postgres: %s", bindir, strerror(-r));

    static const char *const tools[] = {"initdb", "psql"};
    for (size_t i = 0; i < LENGTH(tools); i++)
        if (access(PATH("%s/%s", bindir, tools[i]), F_OK) < 0 && errno == ENOENT)
            return fail(error, ENOENT,
                        "there is no program %s in %s; install PostgreSQL %u's server and client "
                        "packages",
                        tools[i], bindir, server.major);
    *ret = server;
    return 0;
}

static bool is_better(uint32_t major, uint32_t best) {
    if (postgres_is_supported(major) != postgres_is_supported(best))
        return postgres_is_supported(major);
    return major > best;
}

int installed_find(uint32_t major, Program *ret, uint32_t *ret_other_major, Error *error) {
    CLEANUP(globfree) glob_t places = {0};
    glob(USUAL_PLACES, GLOB_BRACE, NULL, &places);
    AUTO_FREE char *path = must(strdup(getenv("PATH") ?: ""));
    char *rest = path;
    Program best = {0};
    uint32_t oldest = UINT32_MAX;
    uint32_t newest = 0;
    for (size_t i = 0; rest; i++) {
        const char *folder = i < places.gl_pathc ? places.gl_pathv[i] : strsep(&rest, ":");
        Program server = {0};
        if (installed_examine(folder, &server, &(Error){0}) < 0 || (major && server.major != major))
            continue;
        if (is_better(server.major, best.major))
            best = server;
        oldest = MIN(oldest, server.major);
        newest = MAX(newest, server.major);
    }
    if (best.major == 0 && major)
        return fail(error, ENOENT,
                    "the cluster is of PostgreSQL %u, whose programs were not found; name their "
                    "folder with --pg-bindir",
                    major);
    if (best.major == 0)
        return fail(error, ENOENT,
                    "no PostgreSQL server was found; " WHAT_TO_INSTALL
                    ", or name the folder of its programs with --pg-bindir");
    *ret = best;
    uint32_t other = newest > best.major ? newest : oldest;
    *ret_other_major = other == best.major ? 0 : other;
    return 0;
}

void installed_exec(const char *const *arguments) {
    static const char *const environment[] = {"PATH=/usr/bin:/bin", "LC_ALL=C", "TZ=UTC", NULL};
    if (chdir("/") == 0)
        execve(arguments[0], (char *const *)arguments, (char *const *)environment);
    dprintf(STDERR_FILENO, "error: uid %u cannot run %s: %s\n", getuid(), arguments[0],
            strerror(errno));
    _exit(EXIT_NOT_RUN);
}

static bool become(uid_t user) {
    const struct passwd *account = getpwuid(user);
    gid_t group = account ? account->pw_gid : user;
    int r = account ? initgroups(account->pw_name, group) : setgroups(0, NULL);
    return r == 0 && setresgid(group, group, group) == 0 && setresuid(user, user, user) == 0;
}

static _Noreturn void answer(const char *const *arguments, uid_t user, int output) {
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (dup2(nothing, STDIN_FILENO) < 0 || dup2(output, STDOUT_FILENO) < 0 ||
        dup2(output, STDERR_FILENO) < 0)
        _exit(EXIT_NOT_RUN);
    /* In a session of its own, it cannot reach the terminal of whoever asked. */
    if (geteuid() == 0 && (setsid() < 0 || !become(user))) {
        dprintf(STDERR_FILENO, "cannot act as uid %u: %s\n", user, strerror(errno));
        _exit(EXIT_NOT_RUN);
    }
    installed_exec(arguments);
}

int installed_ask(const char *const *arguments, uid_t user, char **ret, Error *error) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return fail(error, errno, "cannot start %s: %s", arguments[0], strerror(errno));
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    pid_t pid = fork();
    if (pid == 0)
        answer(arguments, user, theirs);
    if (pid < 0)
        return fail(error, errno, "cannot start %s: %s", arguments[0], strerror(errno));
    close_indirect(&theirs);

    AUTO_FREE char *output = NULL;
    int r = fd_read(ours, MAX_OUTPUT_BYTES, &output, NULL);
    close_indirect(&ours);
    int status = -1;
    waitpid(pid, &status, 0);
    if (r < 0)
        return fail(error, ENOTSUP, "cannot read what %s printed: %s", arguments[0], strerror(-r));
    char *text = text_trim(output);
    if (status != 0)
        return fail(error, ENOTSUP, "postgres %s failed: %.*s", arguments[1],
                    (int)strcspn(text, "\n"), text);
    *ret = must(strdup(text));
    return 0;
}

int installed_ask_value(const char *const *arguments, uid_t user, char ret[KNOB_TEXT_SIZE],
                        Error *error) {
    AUTO_FREE char *output = NULL;
    int r = installed_ask(arguments, user, &output, error);
    if (r < 0)
        return r;
    /* Lines of its log may come first, and last where it has to lock the cluster. */
    ret[0] = '\0';
    for (char *rest = output; rest;) {
        const char *line = strsep(&rest, "\n");
        if (!strchr(line, ' '))
            text_copy(ret, KNOB_TEXT_SIZE, line);
    }
    return 0;
}

int installed_check_names(const Program *server, Error *error) {
    const char *const arguments[] = {PATH("%s/postgres", server->folder), "--describe-config",
                                     NULL};
    AUTO_FREE char *table = NULL;
    int r = installed_ask(arguments, geteuid(), &table, error);
    if (r < 0)
        return r;
    PgSettings settings = settings_built_in(server->major);
    FOR_EACH_NAME(name, &settings)
        if (!text_matches(table, PATH("(^|\n)%s\t", pg_name(name))))
            return fail(error, ENOTSUP,
                        "the server in %s has no setting %s, unlike the usual PostgreSQL %u, so "
                        "it cannot be tuned",
                        server->folder, pg_name(name), server->major);
    return 0;
}
