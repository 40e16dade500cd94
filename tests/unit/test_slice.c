/* The I/O loop against made-up engines: which buffers it uses, and the depth that it reports. */
#include "measure/engines/slice.h"
#include "tests/unit/unit.h"

enum { DEPTH = 8, BLOCK = 512 };

/* Completes requests in a random order. */
struct Queue {
    Request in_flight[DEPTH];
    uint32_t n, unsent, most;
    Random random;
    bool blocks; /* Each request completes inside the call that submits it. */
    bool reaps;  /* That call also returns the completions, so nothing is left to wait for. */
};

static void add(Queue *queue, const Request *request) {
    for (uint32_t i = 0; i < queue->n; i++)
        check(queue->in_flight[i].data != request->data, "two requests share a buffer");
    queue->in_flight[queue->n] = *request;
    queue->n++;
    queue->unsent++;
    queue->most = MAX(queue->most, queue->n);
}

/* Time passes where the kernel would hold the thread: in submission, or else in the wait. */
static int exchange(Queue *queue, uint32_t least, Completions *completions) {
    bool is_preempted = queue->reaps && queue->n == 0;
    if (is_preempted || (queue->blocks ? queue->unsent > 0 : least > 0))
        usleep(MSEC);
    queue->unsent = 0;
    if (least == 0 && !queue->reaps)
        return 0;
    for (uint32_t left = queue->blocks ? queue->n : least; left > 0; left--) {
        Request *done = &queue->in_flight[random_below(&queue->random, queue->n)];
        completions_add(completions, done->size, request_tag(done));
        queue->n--;
        *done = queue->in_flight[queue->n];
    }
    return 0;
}

/* Reads 200 blocks at random from a file of `blocks`, and returns the mean depth. */
static double read_randomly(Queue *queue, uint64_t blocks) {
    static char buffer[64 * BLOCK];
    static const EngineOps engine = {.add = add, .exchange = exchange};
    Histogram latency = {0};
    Slice slice = {
        .direction = DIRECTION_READ,
        .pattern = PATTERN_RANDOM,
        .setting = {.block_size = BLOCK, .queue_depth = DEPTH, .overlap_events = true},
        .buffer = buffer,
        .size_bytes = blocks * BLOCK,
        .bytes = UINT64_C(200) * BLOCK,
        .deadline_usec = UINT64_MAX,
        .warm_up = &(WarmUp){0},
        .completions.latency = &latency,
    };
    assert_ok(slice_run(&slice, &engine, queue));
    assert_int_equal(slice.completions.bytes, 200 * BLOCK);
    assert_int_equal(slice.completions.error, 0);
    return slice.occupancy.request_usec / slice.occupancy.usec;
}

TEST(random_reads_in_flight_never_share_a_buffer) {
    Queue roomy = {0}, tiny = {0};
    read_randomly(&roomy, 64);
    assert_int_equal(roomy.most, DEPTH);
    read_randomly(&tiny, 3);
    assert_int_equal(tiny.most, 3);
}

TEST(a_queue_that_is_kept_full_reaches_its_depth) {
    double depth = read_randomly(&(Queue){0}, 64);
    /* Between a completion and the next submission, it is one short. */
    check(depth >= DEPTH - 1.5 && depth <= DEPTH, "the depth is %g", depth);
}

TEST(blocking_submission_reaches_a_depth_of_one) {
    /* The least of a few, since a thread that is preempted in the wait looks better off. */
    double depth = DEPTH;
    for (int i = 0; i < 5; i++) {
        double once = read_randomly(&(Queue){.blocks = true}, 64);
        depth = MIN(depth, once);
    }
    check(depth >= 1 && depth < 1.5, "the depth is %g", depth);
}

TEST(a_wait_for_nothing_does_not_take_the_depth_below_one) {
    double depth = read_randomly(&(Queue){.blocks = true, .reaps = true}, 64);
    check(depth == 1, "the depth is %g", depth);
}

RUN_TESTS(T(random_reads_in_flight_never_share_a_buffer),
          T(a_queue_that_is_kept_full_reaches_its_depth),
          T(blocking_submission_reaches_a_depth_of_one),
          T(a_wait_for_nothing_does_not_take_the_depth_below_one))
