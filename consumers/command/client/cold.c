#include "consumers/command/client/cold.h"

#include <fcntl.h>
#include <ftw.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/units.h"

/* A page that is being read or written cannot go until that has ended. */
#define PATIENCE_USEC (2 * SEC)
#define RETRY_USEC (5 * MSEC)

/* So little of a file makes no run faster. */
#define TOLERATED_SHARE 0.01

enum { PAGES_AT_ONCE = 16384, PROBES = 16, OPEN_FOLDERS = 16 };

void cold_write_back(const char *directory) {
    AUTO_CLOSE int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0)
        syncfs(fd);
}

static size_t page_bytes(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

/* Returns false if the file cannot be mapped. */
static bool count_cached(int fd, size_t size, double *ret_share) {
    size_t page = page_bytes();
    size_t cached = 0;
    for (size_t offset = 0; offset < size; offset += PAGES_AT_ONCE * page) {
        size_t length = MIN(size - offset, PAGES_AT_ONCE * page);
        unsigned char pages[PAGES_AT_ONCE];
        void *map = mmap(NULL, length, PROT_NONE, MAP_SHARED, fd, (off_t)offset);
        if (map == MAP_FAILED)
            return false;
        int r = mincore(map, length, pages);
        munmap(map, length);
        if (r < 0)
            return false;
        for (size_t i = 0; i < howmany(length, page); i++)
            cached += pages[i] & 1;
    }
    size_t all = howmany(size, page);
    *ret_share = (double)cached / (double)all;
    return true;
}

static long blocks_read(void) {
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_inblock;
}

/* Reads some pages, far apart, and sees which of them did not have to come from a drive. */
static double probe_cached(int fd, size_t size) {
    /* A compressing filesystem reads a whole extent for one page. */
    size_t step = MAX(size / PROBES, MIB);
    unsigned probed = 0;
    unsigned cached = 0;
    posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM);
    /* A file of less than a page may lie in its inode. */
    for (size_t offset = 0; offset + page_bytes() <= size; offset += step) {
        long before = blocks_read();
        bool is_hole = lseek(fd, (off_t)offset, SEEK_DATA) != (off_t)offset;
        if (is_hole || pread(fd, &(char){0}, 1, (off_t)offset) != 1)
            continue;
        probed++;
        cached += blocks_read() == before;
    }
    posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    return (double)cached / MAX(probed, 1U);
}

/* mincore() tells the truth only of files that the caller owns or may write. */
static double cached_share(int fd, const char *path, const struct stat *status) {
    double share = 0;
    bool is_told = status->st_uid == geteuid() || eaccess(path, W_OK) == 0;
    if (is_told && count_cached(fd, (size_t)status->st_size, &share))
        return share;
    return probe_cached(fd, (size_t)status->st_size);
}

static int evict_file(const char *path, const struct stat *status, Error *error) {
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    /* The command has the same rights, so it does not read such a file either. */
    if (fd < 0 && (errno == ENOENT || errno == EACCES))
        return 0;
    if (fd < 0)
        return fail(error, EIO, "--cold: cannot open %s: %s", path, strerror(errno));

    uint64_t deadline_usec = now_usec() + PATIENCE_USEC;
    for (;;) {
        posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
        double share = cached_share(fd, path, status);
        if (share <= TOLERATED_SHARE)
            return 0;
        if (now_usec() > deadline_usec)
            return fail(error, EIO,
                        "--cold: %.0f%% of %s stays in the page cache; a program has it mapped or "
                        "keeps reading it, or it lies in memory and not on a drive",
                        100 * share, path);
        fdatasync(fd);
        usleep(RETRY_USEC);
    }
}

/* nftw() passes nothing of the caller's on. */
static Error *walk_error;

static int visit(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)place;
    if (kind != FTW_F || !S_ISREG(status->st_mode) || status->st_size == 0)
        return 0;
    return evict_file(path, status, walk_error) < 0;
}

int cold_evict(const char *path, Error *error) {
    walk_error = error;
    int r = eaccess(path, R_OK) < 0 ? -1 : nftw(path, visit, OPEN_FOLDERS, 0);
    walk_error = NULL;
    if (r < 0)
        return fail(error, EIO, "--cold: cannot read %s: %s", path, strerror(errno));
    return r > 0 ? -EIO : 0;
}
