/* io_uring, with every shortcut that the running kernel and the memlock limit allow. */
#include <liburing.h>

#include "measure/engines/engine.h"

/* Older headers lack these; older kernels refuse them, and we try without. */
#ifndef IORING_SETUP_DEFER_TASKRUN
#define IORING_SETUP_COOP_TASKRUN (1U << 8)
#define IORING_SETUP_SINGLE_ISSUER (1U << 12)
#define IORING_SETUP_DEFER_TASKRUN (1U << 13)
#endif

struct Queue {
    struct io_uring ring;
    int fd;        /* With IOSQE_FIXED_FILE, an index among the registered files. */
    uint8_t flags; /* For every request. */
    bool pinned;   /* The buffer is registered, so the kernel need not map it for each request. */
};

static int open_queue(int fd, uint32_t depth, Queue **ret) {
    /* From the cheapest way to learn of completions to the one that every kernel has. */
    static const unsigned setups[] = {IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN,
                                      IORING_SETUP_COOP_TASKRUN, 0};
    AUTO_FREE Queue *queue = must(calloc(1, sizeof *queue));
    int r = -EINVAL;
    for (size_t i = 0; i < LENGTH(setups) && r == -EINVAL; i++)
        r = io_uring_queue_init(depth, &queue->ring, setups[i]);
    if (r < 0)
        return r;

    bool registered = io_uring_register_files(&queue->ring, &fd, 1) == 0;
    queue->fd = registered ? 0 : fd;
    queue->flags = registered ? IOSQE_FIXED_FILE : 0;
    *ret = TAKE(queue);
    return 0;
}

static void close_queue(Queue *queue) {
    /* A ring is torn down in the background, and would hold the file and the mount until then. */
    io_uring_unregister_files(&queue->ring);
    io_uring_queue_exit(&queue->ring);
    free(queue);
}

static void pin(Queue *queue, void *buffer, size_t size) {
    if (queue->pinned)
        io_uring_unregister_buffers(&queue->ring);
    struct iovec whole = {.iov_base = buffer, .iov_len = size};
    queue->pinned = io_uring_register_buffers(&queue->ring, &whole, 1) == 0;
}

static int operation_for(const Queue *queue, Direction direction) {
    if (direction == DIRECTION_READ)
        return queue->pinned ? IORING_OP_READ_FIXED : IORING_OP_READ;
    return queue->pinned ? IORING_OP_WRITE_FIXED : IORING_OP_WRITE;
}

static void add(Queue *queue, const Request *request) {
    struct io_uring_sqe *entry = io_uring_get_sqe(&queue->ring);
    io_uring_prep_rw(operation_for(queue, request->direction), entry, queue->fd, request->data,
                     request->size, request->offset);
    entry->flags = queue->flags;
    entry->user_data = request_tag(request);
}

static int exchange(Queue *queue, uint32_t least, Completions *completions) {
    int r = io_uring_submit_and_wait(&queue->ring, least);
    /* What was not sent stays in the ring, and goes with the next call. */
    if (r < 0 && r != -EINTR && r != -EAGAIN && r != -EBUSY)
        return r;
    struct io_uring_cqe *completion;
    unsigned head, n = 0;
    io_uring_for_each_cqe(&queue->ring, head, completion) {
        completions_add(completions, completion->res, completion->user_data);
        n++;
    }
    io_uring_cq_advance(&queue->ring, n);
    return 0;
}

const EngineOps io_uring_engine = {
    .open = open_queue, .close = close_queue, .pin = pin, .add = add, .exchange = exchange};
