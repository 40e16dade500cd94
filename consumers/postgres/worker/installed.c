/* Finds the PostgreSQL that is installed. */
#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "consumers/postgres/worker/server.h"

/* What `postgres --version` prints stands in the program as one string, which begins so. */
#define VERSION_PREFIX "postgres (PostgreSQL) "

/* Where Debian, the project's own RPMs and a build from source put the programs. */
#define USUAL_PLACES "{/usr/lib/postgresql/*,/usr/pgsql-*,/usr/local/pgsql}/bin"

/* Far more than a build with debugging information takes. */
#define MAX_PROGRAM_BYTES GIB

#define WHAT_TO_INSTALL "install the package postgresql on Debian, or postgresql-server on RHEL"

/* -ENOEXEC if the file is no PostgreSQL server. */
static int read_version(const char *path, Program *server) {
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return -errno;
    if (!S_ISREG(status.st_mode))
        return -ENOEXEC;
    AUTO_FREE char *content = NULL;
    size_t size = 0;
    int r = fd_read(fd, MAX_PROGRAM_BYTES, &content, &size);
    if (r < 0)
        return r;

    const char *found = memmem(content, size, VERSION_PREFIX, strlen(VERSION_PREFIX));
    const char *version = found ? found + strlen(VERSION_PREFIX) : "";
    TEXT_APPEND(server->version, "%.*s",
                (int)strspn(version, "0123456789.abcdefghijklmnopqrstuvwxyz"), version);
    uint64_t major = next_count(&(const char *){server->version});
    server->major = (uint32_t)major;
    return major > 0 && major <= UINT32_MAX ? 0 : -ENOEXEC;
}

static int examine(const char *bindir, Program *ret, Error *error) {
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

int postgres_find(const char *bindir, Program *ret, uint32_t *ret_other_major, Error *error) {
    *ret_other_major = 0;
    if (bindir[0]) {
        int r = examine(bindir, ret, error);
        if (r == 0)
            ret->named = true;
        return r;
    }

    CLEANUP(globfree) glob_t places = {0};
    glob(USUAL_PLACES, GLOB_BRACE, NULL, &places);
    AUTO_FREE char *path = must(strdup(getenv("PATH") ?: ""));
    char *rest = path;
    Program newest = {0};
    uint32_t oldest_major = UINT32_MAX;
    for (size_t i = 0; rest; i++) {
        const char *folder = i < places.gl_pathc ? places.gl_pathv[i] : strsep(&rest, ":");
        Program server = {0};
        if (examine(folder, &server, &(Error){0}) < 0)
            continue;
        if (server.major > newest.major)
            newest = server;
        oldest_major = MIN(oldest_major, server.major);
    }
    if (newest.major == 0)
        return fail(error, ENOENT,
                    "no PostgreSQL server was found; " WHAT_TO_INSTALL
                    ", or name the folder of its programs with --pg-bindir");
    *ret = newest;
    *ret_other_major = oldest_major < newest.major ? oldest_major : 0;
    return 0;
}
