/* Scratch files, and the writes and flushes of the benchmarks that use them without a pool. The
 * calls are always made, but without real I/O they go to a file in memory. */
#include <fcntl.h>
#include <liburing.h>
#include <sys/mman.h>

#include "measure/engines/scratch.h"
#include "tests/system/simulated/clock.h"
#include "tests/system/simulated/drives.h"
#include "tests/system/simulated/wrap.h"

WRAPPED(scratch_open);
WRAPPED(scratch_reopen);
WRAPPED(scratch_write);
WRAPPED(fdatasync);
WRAPPED(io_uring_submit_and_wait);

static bool is_simulated(const SimulatedDrive *drive) {
    return drive && drive->model.real_io == 0;
}

/* A real file is still made and probed, for the directory's permissions and the alignment. */
int __wrap_scratch_open(int directory_fd, uint64_t size_bytes, Scratch *ret, Error *error) {
    if (!is_simulated(drive_under(directory_fd)))
        return __real_scratch_open(directory_fd, size_bytes, ret, error);
    int r = __real_scratch_open(directory_fd, 0, ret, error);
    if (r < 0)
        return r;
    close(ret->fd);
    ret->fd = memfd_create("scratch", MFD_CLOEXEC);
    return ret->fd < 0 ? fail_memory(error) : 0;
}

int __wrap_scratch_reopen(int fd, int flags) {
    return __real_scratch_reopen(fd, is_simulated(drive_first()) ? flags & ~O_DIRECT : flags);
}

static void take_flush_time(void) {
    const Model *model = &drive_first()->model;
    virtual_clock_advance((uint64_t)(model->flush_us * model->slow));
}

int __wrap_scratch_write(int fd, const void *data, size_t size, uint64_t offset, Error *error) {
    SimulatedDrive *drive = drive_first();
    if (drive) {
        virtual_clock_advance(drive_write_alone(drive, size));
        if (fcntl(fd, F_GETFL) & O_DSYNC)
            take_flush_time();
        if (drive->model.eio > 0)
            return fail(error, EIO, "a write failed: %s", strerror(EIO));
    }
    return __real_scratch_write(fd, data, size, offset, error);
}

int __wrap_fdatasync(int fd) {
    if (drive_first())
        take_flush_time();
    return __real_fdatasync(fd);
}

/* A pool's rings link no requests, and pools.c has timed those. */
int __wrap_io_uring_submit_and_wait(struct io_uring *ring, unsigned wait_nr) {
    const struct io_uring_sq *queue = &ring->sq;
    for (unsigned i = queue->sqe_head; drive_first() && i != queue->sqe_tail; i++) {
        const struct io_uring_sqe *entry = &queue->sqes[i & *queue->kring_mask];
        if (entry->flags & IOSQE_IO_LINK)
            virtual_clock_advance(drive_write_alone(drive_first(), entry->len));
        if (entry->opcode == IORING_OP_FSYNC)
            take_flush_time();
    }
    return __real_io_uring_submit_and_wait(ring, wait_nr);
}
