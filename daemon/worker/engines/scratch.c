#include "daemon/worker/engines/scratch.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/random.h"

#define NO_DIRECT_IO "; choose a directory on a local ext4 or XFS filesystem"

void scratch_make_data(char *data, size_t size, uint64_t seed) {
    Random random = {seed};
    for (size_t at = 0; at + sizeof(uint64_t) <= size; at += sizeof(uint64_t))
        memcpy(data + at, &(uint64_t){random_next(&random)}, sizeof(uint64_t));
}

void scratch_renew_data(char *data, size_t size, uint64_t seed) {
    Random random = {seed};
    for (size_t at = 0; at + sizeof(uint64_t) <= size; at += 4 * KIB)
        memcpy(data + at, &(uint64_t){random_next(&random)}, sizeof(uint64_t));
}

static int create_unnamed(int directory_fd) {
    int fd = openat(directory_fd, ".", O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
    if (fd >= 0 || (errno != EOPNOTSUPP && errno != EISDIR))
        return fd >= 0 ? fd : -errno;

    const char *name = PATH(".aiotune-%d-%ju", getpid(), (uintmax_t)now_usec());
    AUTO_CLOSE int named = openat(directory_fd, name, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
    return named < 0 || unlinkat(directory_fd, name, 0) < 0 ? -errno : take_fd(&named);
}

/* The kernel's word on the alignment: 0 for no direct I/O at all, or -1 if it has none. */
static int64_t stated_alignment(int fd) {
#ifdef STATX_DIOALIGN
    struct statx facts;
    if (statx(fd, "", AT_EMPTY_PATH, STATX_DIOALIGN, &facts) == 0 &&
        (facts.stx_mask & STATX_DIOALIGN))
        return facts.stx_dio_offset_align ? MAX(facts.stx_dio_offset_align, facts.stx_dio_mem_align)
                                          : 0;
#endif
    (void)fd;
    return -1;
}

/* Some filesystems take O_DIRECT and go through the page cache all the same. */
static bool is_cached(int fd) {
    unsigned char resident = 0;
    void *map = mmap(NULL, 1, PROT_READ, MAP_SHARED, fd, 0);
    if (map == MAP_FAILED)
        return false;
    bool cached = mincore(map, 1, &resident) == 0 && (resident & 1);
    munmap(map, 1);
    return cached;
}

static int probe(int fd, uint32_t *ret_alignment, Error *error) {
    int64_t stated = stated_alignment(fd);
    if (stated == 0 || stated > (int64_t)SCRATCH_PROBE_BYTES / 2 ||
        fcntl(fd, F_SETFL, O_DIRECT) < 0)
        return fail(error, ENOTSUP, "its filesystem does not support direct I/O" NO_DIRECT_IO);
    AUTO_FREE char *data = aligned_alloc(SCRATCH_PROBE_BYTES, SCRATCH_PROBE_BYTES);
    if (!data)
        return fail_memory(error);
    scratch_make_data(data, SCRATCH_PROBE_BYTES, now_usec());

    size_t size = stated > 0 ? (size_t)stated : 512;
    ssize_t done;
    while ((done = pwrite(fd, data, size, 0)) < 0 && errno == EINVAL &&
           size < SCRATCH_PROBE_BYTES / 2)
        size *= 2;
    const char *verb = done == (ssize_t)size ? "read" : "write";
    if (done == (ssize_t)size)
        done = pread(fd, data, size, 0);
    if (done < 0 && errno == EINVAL)
        return fail(error, ENOTSUP, "its filesystem refuses a direct %s" NO_DIRECT_IO, verb);
    if (done != (ssize_t)size)
        return fail(error, EIO, "a %s failed: %s", verb,
                    done < 0 ? strerror(errno) : "short transfer");
    if (is_cached(fd))
        return fail(error, ENOTSUP,
                    "its filesystem accepts direct I/O but caches it, so a sweep would measure "
                    "memory" NO_DIRECT_IO);
    *ret_alignment = (uint32_t)size;
    return 0;
}

int scratch_open(int directory_fd, uint64_t size_bytes, Scratch *ret, Error *error) {
    AUTO_CLOSE int fd = create_unnamed(directory_fd);
    if (fd < 0)
        return fail(error, fd, "cannot create a scratch file: %s", strerror(-fd));
    /* A write that extends a file is not asynchronous. */
    if (size_bytes > 0 && fallocate(fd, 0, 0, (off_t)size_bytes) < 0 &&
        (errno != EOPNOTSUPP || ftruncate(fd, (off_t)size_bytes) < 0))
        return fail(error, errno,
                    "cannot reserve space for a scratch file: %s; try a smaller --io-size",
                    strerror(errno));
    uint32_t alignment = 0;
    int r = probe(fd, &alignment, error);
    if (r < 0)
        return r;
    *ret = (Scratch){take_fd(&fd), alignment};
    return 0;
}

int scratch_reopen(int fd, int flags) {
    int other = open(PATH("/proc/self/fd/%d", fd), O_RDWR | O_CLOEXEC | flags);
    return other < 0 ? -errno : other;
}

int scratch_write(int fd, const void *data, size_t size, uint64_t offset, Error *error) {
    ssize_t done = TEMP_FAILURE_RETRY(pwrite(fd, data, size, (off_t)offset));
    return done == (ssize_t)size ? 0
                                 : fail(error, EIO, "a write failed: %s",
                                        done < 0 ? strerror(errno) : "short transfer");
}
