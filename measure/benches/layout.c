/* What scattering data costs a reader, and what a fresh file costs a writer. */
#include "measure/benches/bench.h"

#define PIECE_BYTES (4 * MIB)
#define TOLERABLE 0.9 /* A layout with this share of the contiguous speed costs little. */
#define WORTH_IT 1.05 /* The gain from which on preallocating is advised. */

/* A checkpoint's pass ends with a flush, so it needs more time than a read to be typical. */
#define WRITE_WEIGHT 3

enum { DEPTH = 8, ROUNDS = 8 };

/* The first points, in this order. The chunks follow. */
typedef enum Way { WAY_OVERWRITE, WAY_APPEND, WAY_PREALLOCATED, WAY_CONTIGUOUS, WAY_CHUNKS } Way;

typedef struct Layout {
    int old_fd; /* A file that has been written before. */
    uint64_t old_bytes;
    char *data;
} Layout;

/* The files are the reader's, the old one, and a fresh one at a time. */
static Needs needs(const JobSpec *job) {
    return (Needs){.file_bytes = job->workload.io_size,
                   .files = 3,
                   .buffers = 1,
                   .other_memory_bytes = PIECE_BYTES,
                   .aio_events = FILL_DEPTH,
                   .passes = BENCH_WRITE_PASSES,
                   .time_usec = 20 * SEC,
                   .write_bytes = 6 * GIB};
}

/* As a checkpoint is written: piece by piece, and then made durable. */
static int write_pass(Bench *bench, int fd, uint64_t bytes, uint64_t deadline_usec, Sample *ret,
                      Error *error) {
    const Layout *layout = bench->state;
    uint64_t start_usec = now_usec();
    uint64_t done = 0;
    while (done < bytes && (done == 0 || now_usec() < deadline_usec)) {
        size_t size = MIN(PIECE_BYTES, bytes - done);
        scratch_renew_data(layout->data, size, random_next(&bench->runner->random));
        int r = scratch_write(fd, layout->data, size, done, error);
        if (r < 0)
            return r;
        done += size;
    }
    if (fdatasync(fd) < 0)
        return fail(error, errno, "a flush failed: %s", strerror(errno));
    *ret = (Sample){.bytes = done, .usec = now_usec() - start_usec, .requests = 1};
    return 0;
}

static int trial(Bench *bench, Point *point, const TrialRequest *request, Sample *ret,
                 Error *error) {
    const Layout *layout = bench->state;
    if (point->direction == DIRECTION_READ)
        return bench_transfer(bench, point, request, ret, error);
    uint64_t bytes = round_down(MIN(layout->old_bytes, request->bytes), MIB);
    if (bytes == 0)
        return 0;
    if (point->variant == WAY_OVERWRITE)
        return write_pass(bench, layout->old_fd, bytes, request->deadline_usec, ret, error);

    Scratch fresh;
    int r = runner_open_file(bench->runner, 0, point->variant == WAY_PREALLOCATED ? bytes : 0,
                             &fresh, error);
    if (r < 0)
        return r;
    r = write_pass(bench, fresh.fd, bytes, request->deadline_usec, ret, error);
    runner_close_last_file(bench->runner);
    return r;
}

/* The bandwidth of the later half of the rounds, to that of the earlier. */
static Ratio point_trend(const Point *point) {
    double logs[MOST_ROUNDS];
    size_t n = series_logs(&point->series[METRIC_BANDWIDTH], NULL, logs), half = n / 2;
    if (half < 2)
        return ratio_with_margin(0, UNKNOWN_MARGIN);
    Estimate early = plain_mean(logs, half);
    Estimate late = plain_mean(logs + n - half, half);
    double margin = student_95(2 * (double)half - 2) * hypot(early.sd, late.sd);
    return ratio_with_margin(late.mean - early.mean, hypot(margin, UNSEEN_MARGIN));
}

static bool add_row(Bench *bench, const Point *point, const Point *base, const char *series,
                    const char *label, uint64_t x) {
    if (!bench_row(bench, point, series, label, x))
        return false;
    bench_figure(bench, "bandwidth", point, METRIC_BANDWIDTH);
    build_figure(&bench->out, "of the first", figure_of_ratio(points_ratio(base, point)));
    build_figure(&bench->out, "later passes", figure_of_ratio(point_trend(point)));
    return true;
}

static void conclude(Bench *bench) {
    static const char *const ways[] = {"overwrite", "append", "preallocate"};
    const Point *points = bench->points.items, *whole = &points[WAY_CONTIGUOUS];
    uint32_t smallest = 0;
    build_table(&bench->out, PATH("Reading, %d requests at a time", DEPTH), "layout", "chunk");
    add_row(bench, whole, whole, "contiguous", "", 0);
    for (const Point *point = &points[WAY_CHUNKS]; point < points + bench->points.n; point++) {
        uint32_t size = point->aio.block_size;
        if (add_row(bench, point, whole, "scattered", SIZE_TEXT(size), size) &&
            points_ratio(whole, point).ratio > TOLERABLE && (!smallest || size < smallest))
            smallest = size;
    }
    build_table(&bench->out, "Writing a checkpoint", "file", "way");
    for (Way way = 0; way < WAY_CONTIGUOUS; way++)
        add_row(bench, &points[way], points, way == WAY_OVERWRITE ? "old" : "fresh", ways[way], 0);

    Ratio gain = points_ratio(&points[WAY_APPEND], &points[WAY_PREALLOCATED]);
    bool slows = false;
    FOR_EACH(point, bench->points)
        slows |= is_slower(point_trend(point), 1, TOLERABLE);
    if (smallest)
        ADVISE(bench, "Chunks of %s cost under 10%%", SIZE_TEXT(smallest));
    else
        ADVISE(bench, "Every chunk size that was tried costs over 10%%");
    if (is_faster(gain, WORTH_IT, 1))
        ADVISE(bench, "; preallocate new files, which is %.2fx as fast as appending", gain.ratio);
    else
        ADVISE(bench, "; preallocating showed no gain");
    ADVISE(bench, "%s.", slows ? "; and later passes were slower" : "");
}

static void add_points(Bench *bench) {
    for (Way way = 0; way < WAY_CONTIGUOUS; way++)
        *LIST_ADD(bench->points) = (Point){.direction = DIRECTION_WRITE,
                                           .aio = unmerged_requests(PIECE_BYTES, 1),
                                           .variant = way,
                                           .weight = WRITE_WEIGHT};
    uint32_t piece = (uint32_t)MIN(PIECE_BYTES, bench->file_bytes);
    *LIST_ADD(bench->points) = (Point){.direction = DIRECTION_READ,
                                       .aio = unmerged_requests(piece, DEPTH),
                                       .variant = WAY_CONTIGUOUS};
    OptionValues chunks = job_option(bench->job, "chunks");
    for (size_t i = 0; i < chunks.n; i++)
        *LIST_ADD(bench->points) =
            (Point){.direction = DIRECTION_READ,
                    .aio = unmerged_requests((uint32_t)chunks.items[i], DEPTH),
                    .variant = WAY_CHUNKS,
                    .pattern = PATTERN_RANDOM};
}

static int run(Bench *bench, Error *error) {
    AUTO_FREE char *data = aligned_alloc(MIB, PIECE_BYTES);
    if (!data)
        return fail_memory(error);
    scratch_make_data(data, PIECE_BYTES, random_next(&bench->runner->random));
    Scratch old;
    int r = bench_open_file(bench, &old, error);
    if (r < 0)
        return r;
    bench->state = &(Layout){.old_fd = old.fd, .old_bytes = bench->file_bytes, .data = data};
    r = bench_open_pool(bench, 0, bench->job->workload.engine, unmerged_requests(0, DEPTH),
                        &bench->pool, error);
    if (r < 0)
        return r;
    add_points(bench);
    r = bench_measure(bench, ROUNDS, trial, error);
    if (r == 0)
        conclude(bench);
    return r;
}

const BenchOps layout_bench = {.needs = needs, .run = run};
