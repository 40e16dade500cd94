/* The kernel's native aio. */
#include <libaio.h>

#include "measure/engines/engine.h"

/* With nothing in flight, EAGAIN gets this many tries a millisecond apart. */
enum { MOST_REFUSALS = 1000 };

struct Queue {
    io_context_t context;
    int fd;
    uint32_t depth, batched, in_flight, refusals;
    struct iocb *blocks, **pointers;
    struct io_event *events;
};

static void close_queue(Queue *queue) {
    io_destroy(queue->context);
    free(queue->blocks);
    free(queue->pointers);
    free(queue->events);
    free(queue);
}

static int open_queue(int fd, uint32_t depth, Queue **ret) {
    io_context_t context = NULL;
    int r = io_setup((int)depth, &context);
    if (r < 0)
        return r;
    Queue *queue = must(malloc(sizeof *queue));
    *queue = (Queue){.context = context,
                     .fd = fd,
                     .depth = depth,
                     .blocks = must(calloc(depth, sizeof(struct iocb))),
                     .pointers = must(calloc(depth, sizeof(struct iocb *))),
                     .events = must(calloc(depth, sizeof(struct io_event)))};
    for (uint32_t i = 0; i < depth; i++)
        queue->pointers[i] = &queue->blocks[i];
    *ret = queue;
    return 0;
}

/* The kernel copies a control block when it is submitted, so only the batch needs them. */
static void add(Queue *queue, const Request *request) {
    struct iocb *block = &queue->blocks[queue->batched];
    queue->batched++;
    if (request->direction == DIRECTION_READ)
        io_prep_pread(block, queue->fd, request->data, request->size, (long long)request->offset);
    else
        io_prep_pwrite(block, queue->fd, request->data, request->size, (long long)request->offset);
    block->data = (void *)(uintptr_t)request_tag(request); // NOLINT(performance-no-int-to-ptr)
}

/* What the kernel has no room for stays in the batch. A request that it rejects has failed. */
static void send_batch(Queue *queue, Completions *completions) {
    uint32_t sent = 0;
    while (sent < queue->batched) {
        int r = io_submit(queue->context, queue->batched - sent, queue->pointers + sent);
        if (r > 0) {
            sent += (uint32_t)r;
            queue->in_flight += (uint32_t)r;
            queue->refusals = 0;
            continue;
        }
        /* A completion will make room. */
        if (r == -EAGAIN && queue->in_flight > 0)
            break;
        if ((r == -EAGAIN || r == -EINTR) && queue->refusals < MOST_REFUSALS) {
            queue->refusals++;
            usleep(MSEC);
            continue;
        }
        completions_add(completions, r < 0 ? r : -EIO, (uintptr_t)queue->blocks[sent].data);
        sent++;
    }
    queue->batched -= sent;
    memmove(queue->blocks, queue->blocks + sent, queue->batched * sizeof *queue->blocks);
}

static int exchange(Queue *queue, uint32_t least, Completions *completions) {
    send_batch(queue, completions);
    least = MIN(least, queue->in_flight);
    if (least == 0)
        return 0;
    int n = io_getevents(queue->context, least, queue->depth, queue->events, NULL);
    if (n < 0)
        return n == -EINTR ? 0 : n;
    for (int i = 0; i < n; i++)
        completions_add(completions, (long)queue->events[i].res, (uintptr_t)queue->events[i].data);
    queue->in_flight -= (uint32_t)n;
    return 0;
}

const EngineOps libaio_engine = {
    .open = open_queue, .close = close_queue, .add = add, .exchange = exchange};
