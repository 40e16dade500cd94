/* Bandwidth and latency against the size of a request. */
#include "base/numbers.h"
#include "measure/benches/bench.h"

#define LARGEST_BYTES (16 * MIB)
#define NEAR_PEAK 0.9

/* A queue drains at the end of each trial, so only one below this share of its depth is shallow. */
#define SHALLOW_SHARE 0.5

enum { ROUNDS = 6, MOST_POINTS = 32 };

static Needs needs(const JobSpec *job) {
    return (Needs){.file_bytes = job->workload.io_size,
                   .files = 1,
                   .buffers = 1,
                   .aio_events = job_number(job, "depth"),
                   .passes = BENCH_WRITE_PASSES,
                   .time_usec = 20 * SEC,
                   .write_bytes = 4 * GIB};
}

static double bandwidth_of(const Point *point) {
    return point_figure(point, METRIC_BANDWIDTH).value;
}

static void tabulate(Bench *bench, Direction direction) {
    FOR_EACH(point, bench->points) {
        uint32_t size = point->aio.block_size;
        if (point->direction != direction ||
            !bench_row(bench, point, direction_names[direction], SIZE_TEXT(size), size))
            continue;
        bench_figure(bench, "bandwidth", point, METRIC_BANDWIDTH);
        bench_figure(bench, "median", point, METRIC_MEDIAN);
        bench_figure(bench, "p99", point, METRIC_P99);
        uint64_t depth = job_number(bench->job, "depth");
        if (depth > 1 && point->reached_depth < SHALLOW_SHARE * (double)depth)
            build_note(&bench->out, PATH("reached depth %.1f", point->reached_depth));
    }
}

static void advise(Bench *bench, Direction direction) {
    double peak = 0;
    FOR_EACH(point, bench->points)
        if (point->direction == direction)
            peak = MAX(peak, bandwidth_of(point));
    FOR_EACH(point, bench->points) {
        if (point->direction == direction && peak > 0 && bandwidth_of(point) >= NEAR_PEAK * peak) {
            ADVISE(bench, "%s for %ss (peak %s)", SIZE_TEXT(point->aio.block_size),
                   direction_names[direction], RATE_TEXT(peak));
            return;
        }
    }
    ADVISE(bench, "unknown for %ss", direction_names[direction]);
}

/* The median, of the requests that the file has room for at this depth. */
static double typical_depth(const Bench *bench, uint32_t depth) {
    double reached[MOST_POINTS];
    size_t n = 0;
    FOR_EACH(point, bench->points)
        if (point->aio.queue_depth == depth && point_trials(point) > 0 && n < MOST_POINTS)
            reached[n++] = point->reached_depth;
    return n > 0 ? median(reached, n) : depth;
}

static void start_table(Bench *bench, uint32_t depth) {
    double reached = typical_depth(bench, depth);
    if (depth == 1 || reached >= SHALLOW_SHARE * depth) {
        build_table(&bench->out, PATH("Sequential requests at depth %u", depth), "direction",
                    "request");
        return;
    }
    build_table(&bench->out,
                PATH("Sequential requests at depth %.1f, of the %u asked for", reached, depth),
                "direction", "request");
    runner_warn(bench->runner, "shallow",
                "only %.1f of %u requests were in flight, since submitting one took about as "
                "long as the drive did; submission may be blocking",
                reached, depth);
}

static int run(Bench *bench, Error *error) {
    uint32_t depth = (uint32_t)job_number(bench->job, "depth");
    int r = bench_open_pool(bench, 0, bench->job->workload.engine, unmerged_requests(0, depth),
                            &bench->pool, error);
    if (r < 0)
        return r;
    for (uint32_t size = pool_alignment(bench->pool.pool); size <= LARGEST_BYTES; size *= 2)
        FOR_EACH_DIRECTION(d)
            *LIST_ADD(bench->points) =
                (Point){.direction = d, .aio = unmerged_requests(size, depth)};
    r = bench_measure(bench, ROUNDS, bench_transfer, error);
    if (r < 0)
        return r;
    start_table(bench, depth);
    FOR_EACH_DIRECTION(d)
        tabulate(bench, d);
    ADVISE(bench, "The smallest request that reaches %.0f%% of the peak is ", 100 * NEAR_PEAK);
    advise(bench, DIRECTION_READ);
    ADVISE(bench, " and ");
    advise(bench, DIRECTION_WRITE);
    ADVISE(bench, ".");
    return 0;
}

const BenchOps curve_bench = {.needs = needs, .run = run};
