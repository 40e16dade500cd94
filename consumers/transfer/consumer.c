/* One long transfer with the aio knobs, as ds_nvme_tune measures it. */
#include "consumers/transfer/consumer.h"

#include "base/files.h"
#include "base/units.h"

/* What each thread keeps in flight. */
typedef struct Queue {
    uint32_t block_size, queue_depth;
    bool single_submit;
    uint32_t least_threads, most_threads; /* 0 for no limit. */
} Queue;

/* The queues that a default search considers, from the simplest. They are mostly four times apart,
 * so a pick is seldom a near thing, and seldom next to a setting that is much slower.
 *
 * A drive wants either few large requests or many small ones, and small ones stay small only if
 * they are submitted singly: the kernel merges a batch. Where both do as well, small ones come
 * first, since they also keep the queue full on the small files of a real job. */
static const Queue shortlist[] = {
    {.block_size = MIB, .queue_depth = 8, .most_threads = 1},
    {.block_size = 128 * KIB, .queue_depth = 128, .single_submit = true, .most_threads = 1},
    /* Threads are for where a core is the limit, and larger requests cost less CPU time. */
    {.block_size = 256 * KIB, .queue_depth = 64, .single_submit = true, .least_threads = 2},
    {.block_size = MIB, .queue_depth = 8, .least_threads = 2},
    {.block_size = 128 * KIB, .queue_depth = 32, .single_submit = true},
    {.block_size = 128 * KIB, .queue_depth = 8, .single_submit = true},
    {.block_size = 128 * KIB, .queue_depth = 2, .single_submit = true},
    {.block_size = MIB, .queue_depth = 32},
    {.block_size = MIB, .queue_depth = 2},
    {.block_size = 256 * KIB, .queue_depth = 256, .single_submit = true, .most_threads = 1},
    {.block_size = MIB, .queue_depth = 128, .most_threads = 1},
    {.block_size = MIB, .queue_depth = 4, .most_threads = 1},
    {.block_size = MIB, .queue_depth = 1, .most_threads = 1},
    /* These keep as much in flight as two threads of the queues above. Without them, a drive with a
     * narrow range of good depths would get threads only to reach that range. */
    {.block_size = MIB, .queue_depth = 16, .most_threads = 1},
    {.block_size = MIB, .queue_depth = 64, .most_threads = 1},
    {.block_size = 128 * KIB, .queue_depth = 64, .single_submit = true, .most_threads = 1},
    {.block_size = 128 * KIB, .queue_depth = 16, .single_submit = true, .most_threads = 1},
    {.block_size = 128 * KIB, .queue_depth = 4, .single_submit = true, .most_threads = 1},
    {.block_size = 4 * MIB, .queue_depth = 8, .most_threads = 1},
    /* Wide arrays want more requests than any other has for so few bytes. */
    {.block_size = 32 * KIB, .queue_depth = 64, .single_submit = true, .least_threads = 16},
};

/* More than this in flight is most of a transfer, and too long a trial. */
#define LARGEST_WINDOW_BYTES (256 * MIB)

/* The length of the list, for a setting that is not on it. */
static size_t place_on_shortlist(Aio aio) {
    if (!aio.overlap_events || aio_window_bytes(aio) > LARGEST_WINDOW_BYTES)
        return LENGTH(shortlist);
    for (size_t i = 0; i < LENGTH(shortlist); i++) {
        const Queue *queue = &shortlist[i];
        if (aio.block_size == queue->block_size && aio.queue_depth == queue->queue_depth &&
            aio.single_submit == queue->single_submit && aio.threads >= queue->least_threads &&
            aio.threads <= (queue->most_threads ?: MAX_THREADS))
            return i;
    }
    return LENGTH(shortlist);
}

bool transfer_is_shortlisted(Setting setting) {
    return place_on_shortlist(aio_from_setting(setting)) < LENGTH(shortlist);
}

enum { ORDER_KEYS = 6 };

/* What orders the settings, the most significant first. A lower key is simpler. */
static void order_keys(Setting setting, uint64_t ret[ORDER_KEYS]) {
    Aio aio = aio_from_setting(setting);
    ret[0] = aio.threads;
    /* A block above 1 MiB costs DeepSpeed memory: smaller tensors are never swapped out. */
    ret[1] = MAX(aio.block_size, MIB);
    ret[2] = place_on_shortlist(aio);
    ret[3] = less_by(MIB, aio.block_size);
    ret[4] = aio.single_submit + 2U * !aio.overlap_events;
    ret[5] = aio.queue_depth;
}

int transfer_compare(Setting a, Setting b) {
    uint64_t left[ORDER_KEYS];
    uint64_t right[ORDER_KEYS];
    order_keys(a, left);
    order_keys(b, right);
    for (size_t i = 0; i < ORDER_KEYS; i++)
        if (left[i] != right[i])
            return left[i] < right[i] ? -1 : 1;
    return 0;
}

/* A rank opens up to four handles for offload and one for fast checkpoints. */
enum { HANDLES_PER_RANK = 5 };

uint64_t aio_events(Aio aio, uint32_t ranks) {
    return (uint64_t)ranks * HANDLES_PER_RANK * (aio.threads + 1) * aio.queue_depth;
}

uint64_t transfer_aio_events(const Result *result) {
    if (result->workload.engine != ENGINE_LIBAIO)
        return 0;
    uint32_t directories = (uint32_t)MAX(result->together.devices.n, 1);
    return aio_events(aio_from_setting(result->setting), result->workload.ranks * directories);
}

/* A grid is the user's own choice. */
static int note_changes(Result *result, const Present *present) {
    (void)present;
    uint32_t threads = aio_from_setting(result->setting).threads;
    uint32_t sector_size = result->device.sector_size;
    if (threads <= 1 || sector_size <= DEEPSPEED_ALIGNMENT ||
        result->workload.engine != ENGINE_LIBAIO || result->workload.mode == MODE_GRID)
        return 0;
    return string_list_add(
        &result->stale_reasons,
        PATH("it has %u threads, with which DeepSpeed may abort on sectors of %s", threads,
             SIZE_TEXT(sector_size)));
}

const Consumer transfer_consumer = {
    .name = "transfer",
    .program = "DeepSpeed",
    .has_ranks = true,
    .knobs = &aio_knobs,
    .compare = transfer_compare,
    .aio_events = transfer_aio_events,
    .note_changes = note_changes,
};
