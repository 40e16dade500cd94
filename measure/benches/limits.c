/* Peak bandwidth and IOPS, each as its consumer defines it, and latency against depth. */
#include "measure/benches/bench.h"
#include "measure/strategies/saturate.h"

enum { DEEPEST = 256, MOST_CORES = 16, ROUNDS = 5 };

/* Seastar's iotune: 1 MiB requests, 4 for each drive; and random ones, 128 deep on each core. */
enum { SEASTAR_REQUESTS_PER_DRIVE = 4, SEASTAR_DEPTH = 128 };

/* The kernel's iocost generator: small requests 64 deep, and one of 128 MiB. The kernel splits that
 * one in any case, so eight of 16 MiB are the same. */
enum { IOCOST_DEPTH = 64, IOCOST_LARGE_BYTES = 16 << 20, IOCOST_LARGE_DEPTH = 8 };

#define TIME_USEC (25 * SEC)

/* Past a cliff the points get twice the usual time, since the cache is refilled between them. */
#define SUSTAINED_POINTS_USEC (2 * TIME_USEC)

/* The peaks are exported, so they get more of the budgets than a point of the depth curve. */
#define BANDWIDTH_WEIGHT 4
#define IOPS_WEIGHT 2

typedef enum Test {
    TEST_SEASTAR_BANDWIDTH,
    TEST_IOCOST_BANDWIDTH,
    TEST_SEASTAR_IOPS,
    TEST_IOCOST_SEQUENTIAL,
    TEST_IOCOST_RANDOM,
    TEST_DEPTH
} Test;

static const struct {
    const char *label; /* The formats seastar and iocost find their rows by this. */
    double weight;
    Pattern pattern;
} tests[] = {
    [TEST_SEASTAR_BANDWIDTH] = {"seastar bandwidth", BANDWIDTH_WEIGHT, PATTERN_SEQUENTIAL},
    [TEST_IOCOST_BANDWIDTH] = {"iocost bandwidth", BANDWIDTH_WEIGHT, PATTERN_SEQUENTIAL},
    [TEST_SEASTAR_IOPS] = {"seastar random", IOPS_WEIGHT, PATTERN_RANDOM},
    [TEST_IOCOST_SEQUENTIAL] = {"iocost sequential", IOPS_WEIGHT, PATTERN_SEQUENTIAL},
    [TEST_IOCOST_RANDOM] = {"iocost random", IOPS_WEIGHT, PATTERN_RANDOM},
    [TEST_DEPTH] = {NULL, 1, PATTERN_RANDOM},
};

static Needs needs(const JobSpec *job) {
    bool sustained = job->workload.mode == MODE_SUSTAINED;
    return (Needs){.file_bytes = job->workload.io_size,
                   .files = 1,
                   .buffers = 1,
                   .aio_events = (uint64_t)DEEPEST * MOST_CORES,
                   .spreads_writes = sustained,
                   .passes = BENCH_WRITE_PASSES,
                   .time_usec = sustained ? SUSTAINED_TIME_USEC : TIME_USEC,
                   .write_bytes = sustained ? SUSTAINED_WRITE_BYTES : 8 * GIB,
                   .write_usec = sustained ? SUSTAINED_WRITE_USEC : 0};
}

static uint32_t count_drives(const Device *device) {
    uint32_t drives = 1;
    for (const char *c = device->members; *c; c++)
        drives += starts_with(c, ", ");
    return drives;
}

static void add_test(Bench *bench, Direction direction, Test test, Aio aio) {
    *LIST_ADD(bench->points) = (Point){.direction = direction,
                                       .aio = aio,
                                       .variant = test,
                                       .pattern = tests[test].pattern,
                                       .weight = tests[test].weight};
}

static void add_points(Bench *bench, uint32_t cores) {
    uint32_t alignment = pool_alignment(bench->pool.pool);
    uint32_t page = MAX(alignment, 4 * KIB);
    uint32_t seastar_depth =
        MIN(SEASTAR_REQUESTS_PER_DRIVE * count_drives(&bench->study->device), DEEPEST);
    FOR_EACH_DIRECTION(d) {
        /* Drives that claim 512 bytes often penalise writes under 4 KiB. */
        Aio seastar_random =
            unmerged_requests(d == DIRECTION_READ ? alignment : page, SEASTAR_DEPTH);
        seastar_random.threads = cores;
        add_test(bench, d, TEST_SEASTAR_BANDWIDTH, unmerged_requests(MIB, seastar_depth));
        add_test(bench, d, TEST_IOCOST_BANDWIDTH,
                 unmerged_requests(IOCOST_LARGE_BYTES, IOCOST_LARGE_DEPTH));
        add_test(bench, d, TEST_SEASTAR_IOPS, seastar_random);
        add_test(bench, d, TEST_IOCOST_SEQUENTIAL, unmerged_requests(page, IOCOST_DEPTH));
        add_test(bench, d, TEST_IOCOST_RANDOM, unmerged_requests(page, IOCOST_DEPTH));
        for (uint32_t depth = 1; depth <= DEEPEST; depth *= 2)
            add_test(bench, d, TEST_DEPTH, unmerged_requests(page, depth));
    }
}

static int trial(Bench *bench, Point *point, const TrialRequest *request, Sample *ret,
                 Error *error) {
    const Counters *counters = &bench->runner->setup.input.locations[0].counters;
    /* Large requests are split in any case, so a small file or a scarce budget may shrink them. */
    point->aio.block_size = (uint32_t)MIN(point->aio.block_size, bench->pool.file_bytes);
    while (point->aio.block_size > MAX(request->bytes, 2 * MIB))
        point->aio.block_size = (uint32_t)round_down(point->aio.block_size / 2, MIB);

    /* Requests that the kernel merged would inflate the IOPS, so the device's count is taken. */
    uint64_t before[DIRECTION_END];
    uint64_t after[DIRECTION_END];
    bool counted = point->variant == TEST_IOCOST_SEQUENTIAL &&
                   counters_read_requests("/sys", counters, before) == 0;
    int r = bench_transfer(bench, point, request, ret, error);
    if (r < 0 || !counted || counters_read_requests("/sys", counters, after) < 0)
        return r;
    uint64_t completed = less_by(after[point->direction], before[point->direction]);
    if (completed > 0)
        ret->requests = MIN(ret->requests, (double)completed);
    return 0;
}

static int write_bulk(void *pool, const TrialRequest *request, Sample *ret, Error *error) {
    return runner_pool_trial(pool, PATTERN_SEQUENTIAL, 0, request, ret, error);
}

static int pass_cliff(Bench *bench, Sweep *sweep) {
    Runner *runner = bench->runner;
    runner->write_unit_bytes = MIB;
    int r = saturate_until_settled(sweep, setting_from_aio(unmerged_requests(MIB, FILL_DEPTH)));
    bench->study->sustained = runner->refill.cliff;
    runner->end_usec = MIN(runner->end_usec, runner_now(runner) + SUSTAINED_POINTS_USEC);
    return r;
}

static void tabulate_peaks(Bench *bench, double bandwidth[DIRECTION_END],
                           double iops[DIRECTION_END]) {
    build_table(&bench->out, "Peaks", "direction", "definition");
    FOR_EACH(point, bench->points) {
        Direction d = point->direction;
        if (point->variant == TEST_DEPTH ||
            !bench_row(bench, point, direction_names[d], tests[point->variant].label, 0))
            continue;
        bench_figure(bench, "bandwidth", point, METRIC_BANDWIDTH);
        bench_figure(bench, "iops", point, METRIC_REQUESTS);
        build_note(&bench->out, PATH("%s requests, %u in flight", SIZE_TEXT(point->aio.block_size),
                                     point->aio.queue_depth * point->aio.threads));
        bandwidth[d] = MAX(bandwidth[d], point_figure(point, METRIC_BANDWIDTH).value);
        if (point->pattern == PATTERN_RANDOM)
            iops[d] = MAX(iops[d], point_figure(point, METRIC_REQUESTS).value);
    }
}

static void tabulate_depths(Bench *bench, uint64_t target_usec, uint32_t deepest[DIRECTION_END]) {
    build_table(&bench->out, "Small random requests against depth", "direction", "depth");
    bool exceeded[DIRECTION_END] = {0};
    FOR_EACH(point, bench->points) {
        uint32_t depth = point->aio.queue_depth;
        if (point->variant != TEST_DEPTH ||
            !bench_row(bench, point, direction_names[point->direction], PATH("%u", depth), depth))
            continue;
        bench_figure(bench, "iops", point, METRIC_REQUESTS);
        bench_figure(bench, "median", point, METRIC_MEDIAN);
        bench_figure(bench, "p99", point, METRIC_P99);
        /* The advice covers every depth up to the one that it names. */
        exceeded[point->direction] |= point_figure(point, METRIC_P99).value > (double)target_usec;
        if (!exceeded[point->direction])
            deepest[point->direction] = depth;
    }
}

static void advise_depth(Bench *bench, Direction direction, uint32_t deepest,
                         uint64_t target_usec) {
    const char *target = FIGURE_TEXT(UNIT_MICROSECONDS, (double)target_usec);
    if (deepest)
        ADVISE(bench, "Every queue depth up to %u kept %s p99 within %s.", deepest,
               direction_names[direction], target);
    else
        ADVISE(bench, "Even a queue depth of 1 took %s p99 over %s.", direction_names[direction],
               target);
}

static void conclude(Bench *bench) {
    double bandwidth[DIRECTION_END] = {0};
    double iops[DIRECTION_END] = {0};
    uint32_t deepest[DIRECTION_END] = {0};
    uint64_t target_usec = job_number(bench->job, "p99");
    tabulate_peaks(bench, bandwidth, iops);
    tabulate_depths(bench, target_usec, deepest);
    if (target_usec) {
        advise_depth(bench, DIRECTION_READ, deepest[DIRECTION_READ], target_usec);
        ADVISE(bench, " ");
        advise_depth(bench, DIRECTION_WRITE, deepest[DIRECTION_WRITE], target_usec);
        return;
    }
    ADVISE(bench, "Reads reached %s or %.0f IOPS", RATE_TEXT(bandwidth[DIRECTION_READ]),
           iops[DIRECTION_READ]);
    if (bench->study->sustained.direction)
        ADVISE(bench, ", and writes sustain %s or %.0f IOPS.",
               RATE_TEXT(bandwidth[DIRECTION_WRITE]), iops[DIRECTION_WRITE]);
    else
        ADVISE(bench,
               ", and writes %s or %.0f IOPS in a short run. For the write rate to plan with, add "
               "--sustained.",
               RATE_TEXT(bandwidth[DIRECTION_WRITE]), iops[DIRECTION_WRITE]);
}

static int run(Bench *bench, Error *error) {
    uint32_t cores = MIN(bench->runner->setup.input.host->granted_cpus, MOST_CORES);
    int r = bench_open_pool(bench, 0, bench->job->workload.engine,
                            (Aio){.queue_depth = DEEPEST, .threads = cores}, &bench->pool, error);
    if (r < 0)
        return r;
    OpenWorkload writes = {
        .work = {.run = write_bulk, .state = bench->pool.pool},
        .streams = {{.direction = DIRECTION_WRITE,
                     .bytes = bench->pool.file_bytes,
                     .first_speed = bench->pool.fill_speed}},
        .n_streams = 1,
    };
    CLEANUP(sweep_done) Sweep sweep;
    sweep_init(&sweep, bench->runner, &writes, error);
    r = bench->job->workload.mode == MODE_SUSTAINED ? pass_cliff(bench, &sweep) : 0;
    if (r < 0)
        return r;
    add_points(bench, cores);
    r = bench_measure(bench, ROUNDS, trial, error);
    if (r == 0)
        conclude(bench);
    return r;
}

const BenchOps limits_bench = {.needs = needs, .run = run};
