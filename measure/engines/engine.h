/* An engine moves requests to the kernel and back. One thread opens, uses and closes a queue. */
#pragma once

#include "base/histogram.h"
#include "base/memory.h"
#include "model/result.h"

typedef struct Request {
    Direction direction;
    char *data;
    uint64_t offset;
    uint32_t size, sent_ticks;
    uint32_t slot; /* From slot_take() if the completions have slots, and otherwise 0. */
} Request;

/* Numbers, from 1, for the buffers of requests in flight. A number is free again only when its own
 * request completes, because reads must not share a buffer: btrfs checks its checksums there, and
 * would report a corrupt drive. */
typedef struct Slots {
    uint32_t n_free;
    uint32_t free[MAX_QUEUE_DEPTH];
    uint32_t sizes[MAX_QUEUE_DEPTH + 1]; /* Of the request in each slot. */
} Slots;

static inline void slots_init(Slots *slots, uint32_t n) {
    slots->n_free = n;
    for (uint32_t i = 0; i < n; i++)
        slots->free[i] = n - i;
}

static inline uint32_t slot_take(Slots *slots, uint32_t size) {
    slots->n_free--;
    uint32_t slot = slots->free[slots->n_free];
    slots->sizes[slot] = size;
    return slot;
}

/* Returns the size of the request that had it. */
static inline uint32_t slot_release(Slots *slots, uint32_t slot) {
    slots->free[slots->n_free] = slot;
    slots->n_free++;
    return slots->sizes[slot];
}

/* What an engine hands back with the completion: the time of sending, above the slot or size. */
static inline uint64_t request_tag(const Request *request) {
    return (uint64_t)request->sent_ticks << 32 | (request->slot ? request->slot : request->size);
}

/* What has completed so far. */
typedef struct Completions {
    uint64_t requests, bytes;
    int error;          /* The first failure. -ENODATA stands for a short transfer. */
    Histogram *latency; /* May be NULL. */
    Slots *slots;       /* May be NULL. */
} Completions;

static inline void completions_add(Completions *completions, int64_t result, uint64_t tag) {
    uint32_t low = (uint32_t)tag;
    uint32_t size = completions->slots ? slot_release(completions->slots, low) : low;
    uint32_t sent_ticks = (uint32_t)(tag >> 32);
    if (completions->latency)
        histogram_add(completions->latency, now_ticks() - sent_ticks);
    completions->requests++;
    if (result == (int64_t)size)
        completions->bytes += size;
    else if (completions->error == 0)
        completions->error = result < 0 ? (int)result : -ENODATA;
}

typedef struct Queue Queue;

typedef struct EngineOps {
    int (*open)(int fd, uint32_t depth, Queue **ret);
    void (*close)(Queue *queue);
    /* Says that all further requests lie in this buffer. May be NULL. */
    void (*pin)(Queue *queue, void *buffer, size_t size);
    /* Adds a request to the batch. The caller keeps within the depth. */
    void (*add)(Queue *queue, const Request *request);
    /* Sends the batch, waits for `least` completions, and collects all that are ready. It may
     * come back with fewer. A negative return means that the queue is beyond use. */
    int (*exchange)(Queue *queue, uint32_t least, Completions *completions);
} EngineOps;

extern const EngineOps libaio_engine, io_uring_engine;
