#include "measure/engines/scratch.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/random.h"

/* The probe doubles its request from the one to the other, so it writes under twice the largest. */
#define MIN_ALIGNMENT UINT64_C(512)
#define MAX_ALIGNMENT (SCRATCH_PROBE_BYTES / 2)

/* The smallest block that storage deduplicates. */
#define DEDUPLICATION_BYTES (4 * KIB)

static void put_random_words(char *data, size_t size, size_t stride, uint64_t seed) {
    Random random = {.state = seed};
    for (size_t at = 0; at + sizeof(uint64_t) <= size; at += stride) {
        uint64_t word = random_next(&random);
        memcpy(data + at, &word, sizeof word);
    }
}

void scratch_make_data(char *data, size_t size, uint64_t seed) {
    put_random_words(data, size, sizeof(uint64_t), seed);
}

void scratch_renew_data(char *data, size_t size, uint64_t seed) {
    put_random_words(data, size, DEDUPLICATION_BYTES, seed);
}

static int create_unnamed(int directory_fd) {
    int fd = openat(directory_fd, ".", O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
    if (fd >= 0)
        return fd;
    if (errno != EOPNOTSUPP && errno != EISDIR)
        return -errno;

    /* The filesystem has no O_TMPFILE, so the file has a name for a moment. */
    const char *name = PATH(".aiotune-%d-%ju", getpid(), (uintmax_t)now_usec());
    AUTO_CLOSE int named = openat(directory_fd, name, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
    if (named < 0 || unlinkat(directory_fd, name, 0) < 0)
        return -errno;
    return take_fd(&named);
}

/* Unlike mountinfo, this list also has the options that are defaults in the superblock. */
static bool ext4_journals_data(int fd) {
    struct stat status;
    if (fstat(fd, &status) < 0)
        return false;
    char disk[PATH_MAX], options[4 * KIB];
    if (!realpath(PATH("/sys/dev/block/%u:%u", major(status.st_dev), minor(status.st_dev)), disk))
        return false;
    file_read_text(PATH("/proc/fs/ext4/%s/options", path_last_name(disk)), options, sizeof options);
    return strstr(options, "data=journal");
}

/* What to do about a file that gets no direct I/O. */
static const char *advise(int fd) {
    struct statfs filesystem;
    if (fstatfs(fd, &filesystem) < 0 || filesystem.f_type != EXT4_SUPER_MAGIC)
        return "choose a directory on a local ext4 or XFS filesystem";
    if (ext4_journals_data(fd))
        return "it is mounted with data=journal, so mount it with data=ordered";
    return "choose a directory on another filesystem";
}

/* What direct I/O needs a multiple of, in bytes. */
typedef struct Alignment {
    size_t offset, memory;
} Alignment;

/* What statx() states, which is zeros for no direct I/O at all. Returns false if it is silent. */
static bool read_stated_alignment(int fd, Alignment *ret) {
#ifdef STATX_DIOALIGN
    struct statx facts;
    if (statx(fd, "", AT_EMPTY_PATH, STATX_DIOALIGN, &facts) == 0 &&
        (facts.stx_mask & STATX_DIOALIGN)) {
        *ret = (Alignment){.offset = facts.stx_dio_offset_align, .memory = facts.stx_dio_mem_align};
        return true;
    }
#endif
    (void)fd, (void)ret;
    return false;
}

/* Returns 1 if the file's first page is in the page cache, and 0 if it is not. */
static int is_cached(int fd) {
    /* Private, because FUSE may refuse to share a mapping of a file that it does not cache. */
    void *map = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);
    if (map == MAP_FAILED)
        return -errno;
    unsigned char resident = 0;
    int r = mincore(map, 1, &resident) < 0 ? -errno : resident & 1;
    munmap(map, 1);
    return r;
}

static int fail_transfer(Error *error, const char *verb, ssize_t done) {
    if (done < 0)
        return fail(error, errno, "a %s failed: %s", verb, strerror(errno));
    return fail(error, EIO, "a %s failed: short transfer", verb);
}

/* Writes the start of the file and reads it back. -ENOTSUP if that was not done directly. */
static int probe_size(int fd, char *data, size_t size, Error *error) {
    const char *verb = "write";
    ssize_t done = pwrite(fd, data, size, 0);
    if (done == (ssize_t)size) {
        verb = "read";
        done = pread(fd, data, size, 0);
    }
    if (done < 0 && errno == EINVAL)
        return fail(error, ENOTSUP, "its filesystem refuses a direct %s", verb);
    if (done != (ssize_t)size)
        return fail_transfer(error, verb, done);

    int cached = is_cached(fd);
    if (cached < 0)
        return fail(error, ENODATA,
                    "cannot tell whether its filesystem caches direct I/O: %s; the daemon needs "
                    "the system calls mmap and mincore",
                    strerror(-cached));
    if (!cached)
        return 0;
    /* Drop the pages, or they would count against the next size too. */
    fdatasync(fd);
    posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    return fail(error, ENOTSUP,
                "its filesystem accepts direct I/O but caches it, so a sweep would measure memory");
}

/* Finds the smallest request that goes directly to the device. A filesystem may refuse a smaller
 * one, or silently pass it through the page cache, as btrfs does below its block size. */
static int probe(int fd, Scratch *ret, Error *error) {
    Alignment least = {.offset = MIN_ALIGNMENT};
    bool stated = read_stated_alignment(fd, &least);
    size_t first = MAX(least.offset, least.memory);
    if (least.offset == 0 || first > MAX_ALIGNMENT || fcntl(fd, F_SETFL, O_DIRECT) < 0)
        return fail(error, ENOTSUP, "its filesystem does not support direct I/O; %s", advise(fd));
    AUTO_FREE char *data = must(aligned_alloc(MAX_ALIGNMENT, MAX_ALIGNMENT));
    scratch_make_data(data, MAX_ALIGNMENT, now_usec());

    for (size_t size = first; size <= MAX_ALIGNMENT; size *= 2) {
        int r = probe_size(fd, data, size, error);
        if (r == -ENOTSUP)
            continue;
        if (r < 0)
            return r;
        ret->alignment = (uint32_t)size;
        ret->memory_alignment = (uint32_t)(stated && size == first ? least.memory : size);
        return 0;
    }
    return fail(error, ENOTSUP, "%s; %s", error->message, advise(fd));
}

/* A write that extends a file is not asynchronous, so the file gets its whole size first. */
static int reserve(int fd, uint64_t size_bytes) {
    if (size_bytes == 0 || fallocate(fd, 0, 0, (off_t)size_bytes) == 0)
        return 0;
    if (errno == EOPNOTSUPP && ftruncate(fd, (off_t)size_bytes) == 0)
        return 0;
    return -errno;
}

int scratch_open(int directory_fd, uint64_t size_bytes, Scratch *ret, Error *error) {
    AUTO_CLOSE int fd = create_unnamed(directory_fd);
    if (fd < 0)
        return fail(error, fd, "cannot create a scratch file: %s", strerror(-fd));
    int r = reserve(fd, size_bytes);
    if (r < 0)
        return fail(error, r,
                    "cannot reserve space for a scratch file: %s; try a smaller --io-size",
                    strerror(-r));
    r = probe(fd, ret, error);
    if (r < 0)
        return r;
    ret->fd = take_fd(&fd);
    return 0;
}

int scratch_reopen(int fd, int flags) {
    int other = open(PATH("/proc/self/fd/%d", fd), O_RDWR | O_CLOEXEC | flags);
    return other < 0 ? -errno : other;
}

int scratch_write(int fd, const void *data, size_t size, uint64_t offset, Error *error) {
    /* A full filesystem first cuts a write short, and gives the reason only for the next. */
    for (size_t written = 0; written < size;) {
        ssize_t done = TEMP_FAILURE_RETRY(
            pwrite(fd, (const char *)data + written, size - written, (off_t)(offset + written)));
        if (done <= 0)
            return fail_transfer(error, "write", done);
        written += (size_t)done;
    }
    return 0;
}

void scratch_defragment(void *buffer, size_t size, uint64_t seed) {
    munlock(buffer, size);
    madvise(buffer, size, MADV_HUGEPAGE);
    madvise(buffer, size, MADV_DONTNEED);
    scratch_make_data(buffer, size, seed);
}
