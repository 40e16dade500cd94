/* The I/O loop against a recording engine, and both real engines against a real file. */
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/text.h"
#include "measure/engines/pool.h"
#include "measure/engines/scratch.h"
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
                   .setting = {.block_size = 1024,
                               .queue_depth = 3,
                               .threads = 1,
                               .single_submit = single_submit,
                               .overlap_events = overlap_events},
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

#define FILE_BYTES (4 * MIB)

static Aio overlapped(uint32_t block_size, uint32_t queue_depth, uint32_t threads) {
    return (Aio){.block_size = block_size,
                 .queue_depth = queue_depth,
                 .threads = threads,
                 .overlap_events = true};
}

/* A pool of one client with FILE_BYTES filled. `ret_scratch` is the pool's descriptor for the file.
 */
static Pool *open_pool(Engine engine, const char *folder, uint64_t file_bytes, int *ret_scratch) {
    AUTO_CLOSE int directory = open(folder, O_PATH | O_CLOEXEC);
    /* The scratch file will get the lowest free number. */
    *ret_scratch = dup(directory);
    close(*ret_scratch);
    PoolSpec spec = {.engine = engine,
                     .directory_fds = &directory,
                     .n_directories = 1,
                     .ranks = 1,
                     .file_bytes = file_bytes,
                     .buffer_bytes = FILE_BYTES,
                     .times_requests = true};
    for (size_t t = 0; t < MAX_THREADS; t++)
        spec.depths[t] = 8;
    Pool *pool = NULL;
    Error error;
    check(pool_open(&spec, &pool, &error) == 0, "%s", error.message);
    Trial fill = transfer(pool, DIRECTION_WRITE, overlapped(MIB, 2, 2), FILE_BYTES);
    assert_int_equal(fill.bytes, FILE_BYTES);
    assert_ok(pool_flush(pool, &error));
    return pool;
}

/* Starts with a buffer that differs from the file everywhere, and ends with the two alike as far as
 * the transfer reached. The side that was the source must keep its data. */
static void transfer_and_compare(Pool *pool, int scratch, Direction direction, Aio aio,
                                 uint64_t seed) {
    AUTO_FREE char *before = aligned_alloc(MIB, FILE_BYTES);
    AUTO_FREE char *after = aligned_alloc(MIB, FILE_BYTES);
    check(before && after, "memory");
    char *buffer = pool_buffer(pool, 0);
    assert_int_equal(pread(scratch, before, FILE_BYTES, 0), FILE_BYTES);
    scratch_make_data(buffer, FILE_BYTES, seed);

    Trial trial = transfer(pool, direction, aio, FILE_BYTES);
    assert_string_equal(trial.error, "");
    size_t moved = aio.threads * round_down(FILE_BYTES / aio.threads, pool_alignment(pool));
    assert_int_equal(trial.bytes, moved);

    assert_int_equal(pread(scratch, after, FILE_BYTES, 0), FILE_BYTES);
    check(memcmp(buffer, after, moved) == 0, "the buffer and the file, seed %ju", (uintmax_t)seed);
    size_t kept_from = direction == DIRECTION_READ ? 0 : moved;
    check(memcmp(before + kept_from, after + kept_from, FILE_BYTES - kept_from) == 0,
          "what was not to be written, seed %ju", (uintmax_t)seed);
    for (size_t at = 0; at < kept_from; at += 512)
        check(memcmp(before + at, after + at, 512) != 0, "the sector at %zu is new", at);
}

static void exercise(Engine engine) {
    FOLDER(folder);
    int scratch;
    CLEANUP(pool_freep) Pool *pool = open_pool(engine, folder, FILE_BYTES, &scratch);
    struct stat status;
    assert_int_equal(fstat(scratch, &status), 0);
    assert_int_equal(status.st_nlink, 0);
    assert_true(fcntl(scratch, F_GETFL) & O_DIRECT);
    assert_int_equal(lseek(scratch, 0, SEEK_HOLE), FILE_BYTES);

    /* Three threads and this block size make slices that need rounding, and short last requests. */
    Aio aio = overlapped(96 * KIB, 8, 3);
    uint64_t seed = 100;
    for (int flags = 0; flags < 4; flags++) {
        aio.single_submit = flags / 2;
        aio.overlap_events = flags % 2;
        FOR_EACH_DIRECTION(d) {
            seed++;
            transfer_and_compare(pool, scratch, d, aio, seed);
            double depth = pool_depth_reached(pool);
            check(depth >= 1 && depth <= aio.queue_depth, "a depth of %g", depth);
        }
    }

    Trial misaligned = transfer(pool, DIRECTION_READ, overlapped(1001, 4, 1), MIB);
    assert_string_equal(misaligned.error, strerror(EINVAL));
    assert_int_equal(ftruncate(scratch, 3 * MIB + 64 * KIB), 0);
    Trial cut_short = transfer(pool, DIRECTION_READ, overlapped(MIB, 8, 1), FILE_BYTES);
    assert_string_equal(cut_short.error, "short transfer");
}

static uint64_t count_written_mib(int fd, uint64_t file_bytes) {
    AUTO_FREE char *data = aligned_alloc(MIB, MIB);
    check(data, "memory");
    static const char zeros[512];
    uint64_t sectors = 0;
    for (uint64_t offset = 0; offset < file_bytes; offset += MIB) {
        assert_int_equal(pread(fd, data, MIB, (off_t)offset), MIB);
        for (size_t at = 0; at < MIB; at += sizeof zeros)
            sectors += memcmp(data + at, zeros, sizeof zeros) != 0;
    }
    return sectors * sizeof zeros / MIB;
}

TEST(writes_move_on_through_a_file_that_is_larger_than_the_buffer) {
    FOLDER(folder);
    int scratch;
    uint64_t file_bytes = 5 * FILE_BYTES;
    CLEANUP(pool_freep) Pool *pool = open_pool(ENGINE_LIBAIO, folder, file_bytes, &scratch);
    Aio aio = overlapped(256 * KIB, 4, 2);
    /* In MiB: a write, and how much of the file has data after it. The last goes round. */
    static const uint64_t steps[][2] = {{1, 5}, {2, 7}, {10, 17}, {3, 20}, {6, 20}};
    for (size_t i = 0; i < LENGTH(steps); i++) {
        uint64_t bytes = steps[i][0] * MIB;
        assert_int_equal(transfer(pool, DIRECTION_WRITE, aio, bytes).bytes, bytes);
        assert_int_equal(transfer(pool, DIRECTION_READ, aio, bytes).bytes, bytes);
        assert_int_equal(count_written_mib(scratch, file_bytes), steps[i][1]);
    }
    assert_int_equal(lseek(scratch, 0, SEEK_END), file_bytes);
}

TEST(a_lack_of_memory_is_not_blamed_on_aio_max_nr) {
#ifdef __SANITIZE_ADDRESS__
    skip(); /* ASan aborts when it cannot map memory. */
#endif
    FOLDER(folder);
    int scratch;
    CLEANUP(pool_freep) Pool *pool = open_pool(ENGINE_LIBAIO, folder, FILE_BYTES, &scratch);
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_AS, &usual), 0);
    struct rlimit none = {.rlim_cur = 1, .rlim_max = usual.rlim_max};
    setrlimit(RLIMIT_AS, &none);
    Trial trial = transfer(pool, DIRECTION_READ, overlapped(4 * KIB, 1, MAX_THREADS), FILE_BYTES);
    setrlimit(RLIMIT_AS, &usual);
    assert_contains(trial.error, "out of memory");
    assert_null(strstr(trial.error, "aio-max-nr"));
}

TEST(libaio_moves_and_checks_every_byte) {
    exercise(ENGINE_LIBAIO);
}

TEST(io_uring_moves_and_checks_every_byte) {
    exercise(ENGINE_IO_URING);
}

RUN_TESTS(T(the_flags_mean_what_they_mean_in_deepspeed),
          T(a_short_completion_ends_the_transfer_as_a_failure),
          T(data_neither_repeats_nor_compresses), T(a_lack_of_memory_is_not_blamed_on_aio_max_nr),
          T(writes_move_on_through_a_file_that_is_larger_than_the_buffer),
          T(libaio_moves_and_checks_every_byte), T(io_uring_moves_and_checks_every_byte))
