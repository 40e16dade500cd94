/* The I/O loop against a recording engine, and both real engines against a real file. */
#include <fcntl.h>
#include <sys/stat.h>

#include "base/text.h"
#include "daemon/worker/engines/pool.h"
#include "daemon/worker/engines/scratch.h"
#include "tests/unit/unit.h"

/* Writes "sent:awaited" for each call into the kernel, and completes no more than it must. */
struct Queue {
    char calls[256];
    Request requests[16];
    uint32_t added, sent, completed, short_one;
};

static void record_add(Queue *queue, const Request *request) {
    queue->requests[queue->added++] = *request;
}

static int record_exchange(Queue *queue, uint32_t least, Completions *completions) {
    TEXT_APPEND(queue->calls, "%u:%u ", queue->added - queue->sent, least);
    queue->sent = queue->added;
    for (; least > 0; least--) {
        uint32_t size = queue->requests[queue->completed++].size;
        completions_add(completions, queue->completed == queue->short_one ? size / 2 : size, size);
    }
    return 0;
}

/* Five and a half requests, at depth 3. */
static Completions record(Queue *queue, bool single_submit, bool overlap_events) {
    static char buffer[16 * KIB];
    Slice slice = {.direction = DIRECTION_READ,
                   .setting = {1024, 3, 1, single_submit, overlap_events},
                   .buffer = buffer,
                   .offset = 8192,
                   .size_bytes = 5632,
                   .bytes = 5632,
                   .deadline_usec = UINT64_MAX,
                   .warm_up = &(WarmUp){0}};
    assert_ok(
        slice_run(&slice, &(EngineOps){.add = record_add, .exchange = record_exchange}, queue));
    assert_int_equal(queue->completed, queue->added);
    return slice.completions;
}

TEST(the_flags_mean_what_they_mean_in_deepspeed) {
    static const char *const expected[2][2] = {
        {"3:3 3:3 ", "3:1 1:1 1:1 1:1 0:1 0:1 "},
        {"1:0 1:0 1:3 1:0 1:0 1:3 ", "1:0 1:0 1:1 1:1 1:1 1:1 0:1 0:1 "},
    };
    for (int flags = 0; flags < 4; flags++) {
        Queue queue = {0};
        assert_int_equal(record(&queue, flags / 2, flags % 2).bytes, 5632);
        assert_string_equal(queue.calls, expected[flags / 2][flags % 2]);
        for (uint32_t i = 0; i < 6; i++) {
            assert_int_equal(queue.requests[i].offset, 8192 + i * 1024);
            assert_int_equal(queue.requests[i].size, i < 5 ? 1024 : 512);
        }
    }
}

TEST(a_short_completion_ends_the_transfer_as_a_failure) {
    Queue queue = {.short_one = 2};
    assert_int_equal(record(&queue, false, true).error, -ENODATA);
    assert_int_equal(queue.added, 4);
}

static int compare_words(const void *a, const void *b) {
    return memcmp(a, b, sizeof(uint64_t));
}

TEST(data_neither_repeats_nor_compresses) {
    static uint64_t words[2][8192];
    scratch_make_data((char *)words[0], sizeof words[0], 1);
    memcpy(words[1], words[0], sizeof words[0]);
    scratch_renew_data((char *)words[1], sizeof words[1], 2);
    for (size_t at = 0; at < LENGTH(words[0]); at += 4096 / sizeof(uint64_t))
        assert_memory_not_equal(&words[0][at], &words[1][at], 4096);

    unsigned counts[256] = {0};
    for (size_t i = 0; i < sizeof words[0]; i++)
        counts[((unsigned char *)words[0])[i]]++;
    for (size_t i = 0; i < LENGTH(counts); i++)
        assert_in_range(counts[i], 190, 330);
    qsort(words[0], LENGTH(words[0]), sizeof(uint64_t), compare_words);
    for (size_t i = 1; i < LENGTH(words[0]); i++)
        assert_true(words[0][i] != words[0][i - 1]);
}

static Trial transfer(Pool *pool, Direction direction, Aio setting, uint64_t bytes) {
    Trial trial = {.direction = direction, .setting = setting_from_aio(setting), .bytes = bytes};
    Error error;
    assert_ok(pool_run(pool, &trial, PATTERN_SEQUENTIAL, UINT64_MAX, &error));
    return trial;
}

static void exercise(Engine engine) {
    FOLDER(folder);
    AUTO_CLOSE int directory = open(folder, O_PATH | O_CLOEXEC);
    int scratch = dup(directory); /* The number that the scratch file will get. */
    close(scratch);
    CLEANUP(pool_freep) Pool *pool = NULL;
    Error error;
    PoolSpec spec = {engine,
                     &directory,
                     .n_directories = 1,
                     .ranks = 1,
                     .file_bytes = 4 * MIB,
                     .depths = {8, 8, 8}};
    check(pool_open(&spec, &pool, &error) == 0, "%s", error.message);
    assert_int_equal(transfer(pool, DIRECTION_WRITE, (Aio){MIB, 2, 2, false, true}, 4 * MIB).bytes,
                     4 * MIB);
    assert_ok(pool_flush(pool, &error));

    struct stat status;
    assert_true(fstat(scratch, &status) == 0 && status.st_nlink == 0 &&
                (fcntl(scratch, F_GETFL) & O_DIRECT));
    assert_int_equal(lseek(scratch, 0, SEEK_HOLE), 4 * MIB);

    for (int flags = 0; flags < 4; flags++) {
        FOR_EACH_DIRECTION(d) {
            Trial trial = transfer(pool, d, (Aio){96 * KIB, 8, 3, flags / 2, flags % 2}, 4 * MIB);
            assert_string_equal(trial.error, "");
            assert_int_equal(trial.bytes, 3 * round_down(4 * MIB / 3, pool_alignment(pool)));
        }
    }
    assert_string_equal(transfer(pool, DIRECTION_READ, (Aio){1001, 4, 1, false, true}, MIB).error,
                        strerror(EINVAL));
    assert_true(ftruncate(scratch, 3 * MIB + 64 * KIB) == 0);
    assert_string_equal(transfer(pool, DIRECTION_READ, DEEPSPEED_DEFAULTS, 4 * MIB).error,
                        "short transfer");
}

TEST(libaio_moves_and_checks_every_byte) {
    exercise(ENGINE_LIBAIO);
}

TEST(io_uring_moves_and_checks_every_byte) {
    exercise(ENGINE_IO_URING);
}

RUN_TESTS(T(the_flags_mean_what_they_mean_in_deepspeed),
          T(a_short_completion_ends_the_transfer_as_a_failure),
          T(data_neither_repeats_nor_compresses), T(libaio_moves_and_checks_every_byte),
          T(io_uring_moves_and_checks_every_byte))
