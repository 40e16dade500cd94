/* Two settings, engines or mounts, in shuffled turns. */
#include "measure/benches/bench.h"
#include "measure/benches/contest.h"
#include "render/contrast.h"

/* A point's variant is its side. Two sides share one pool where they can, so that nothing else
 * differs between them. */
typedef struct Sides {
    BenchPool pools[2];
} Sides;

static Needs needs(const JobSpec *job) {
    uint32_t ranks = job->workload.ranks;
    uint64_t events = 0;
    FOR_EACH(side, job->sides)
        events += 2 * (uint64_t)MAX(aio_from_setting(side->setting).queue_depth, FILL_DEPTH) *
                  aio_from_setting(side->setting).threads * ranks;
    return (Needs){.file_bytes = job->workload.io_size,
                   .files = 2 * ranks,
                   .buffers = 2 * ranks,
                   .aio_events = events,
                   .passes = BENCH_WRITE_PASSES,
                   .time_usec = 15 * SEC,
                   .write_bytes = 4 * GIB * ranks};
}

static int trial(void *state, Point *point, const TrialRequest *request, Sample *ret,
                 Error *error) {
    const Sides *sides = state;
    return bench_pool_trial(&sides->pools[point->variant], point, request, ret, error);
}

static int open_pools(Bench *bench, Sides *ret, Error *error) {
    const Side *sides = bench->job->sides.items;
    size_t last_directory = bench->job->paths.n - 1;
    Aio largest = {.queue_depth = MAX(aio_from_setting(sides[0].setting).queue_depth,
                                      aio_from_setting(sides[1].setting).queue_depth),
                   .threads = MAX(aio_from_setting(sides[0].setting).threads,
                                  aio_from_setting(sides[1].setting).threads)};
    int r = bench_open_pool(bench, 0, sides[0].engine, largest, &ret->pools[0], error);
    ret->pools[1] = ret->pools[0];
    if (r == 0 && (last_directory > 0 || sides[0].engine != sides[1].engine))
        r = bench_open_pool(bench, last_directory, sides[1].engine, largest, &ret->pools[1], error);
    return r;
}

/* Returns whether the point has figures. */
static bool add_row(Bench *bench, const Point *point) {
    char label[PATH_MAX] = "";
    TEXT_APPEND(label, "%c: ", "AB"[point->variant]);
    if (bench->job->paths.n > 1)
        TEXT_APPEND(label, "%s, ",
                    bench->runner->setup.input.locations[point->variant].device.name);
    TEXT_APPEND(label, "%s, %s", engine_names[bench->job->sides.items[point->variant].engine],
                AIO_TEXT(point->aio));
    if (!bench_row(bench, point, direction_names[point->direction], label, 0))
        return false;
    bench_figure(bench, "bandwidth", point, METRIC_BANDWIDTH);
    return true;
}

static int conclude(Bench *bench, Error *error) {
    size_t directions = bench->points.n / 2;
    const Point *a = bench->points.items;
    const Point *b = a + directions;
    build_table(&bench->out, "In shuffled turns", "direction", "side");
    for (size_t i = 0; i < directions; i++) {
        add_row(bench, &a[i]);
        if (add_row(bench, &b[i]))
            build_figure(&bench->out, "of A", figure_of_ratio(points_ratio(&a[i], &b[i], 1)));
    }

    Study *study = bench->study;
    Ratio ratio = points_ratio(a, b, directions);
    study->comparison = (Comparison){.verdict = contrast_of(ratio), .ratio = ratio};
    contrast_describe(study->comparison, "A", "B", study->advice, sizeof study->advice);
    const Location *locations = bench->runner->setup.input.locations;
    if (list_differences(&locations[0].device, NULL, &locations[bench->job->paths.n - 1].device,
                         NULL, &study->differences) < 0)
        return fail_memory(error);
    return 0;
}

static int run(Bench *bench, Error *error) {
    const JobSpec *job = bench->job;
    Sides sides = {0};
    int r = open_pools(bench, &sides, error);
    if (r < 0)
        return r;
    for (unsigned side = 0; side < 2; side++)
        FOR_EACH_DIRECTION(d)
            if (d == DIRECTION_READ ? job->workload.read : job->workload.write)
                bench_add(bench, (Point){.direction = d,
                                         .aio = aio_from_setting(job->sides.items[side].setting),
                                         .variant = side});
    Contest contest = {.shape = {.file_bytes = bench->file_bytes, .clients = job->workload.ranks},
                       .workload = &job->workload,
                       .work = {.run = trial, .state = &sides}};
    r = bench_measure(bench, contest_rounds(&contest, bench->points, bench->runner),
                      contest_work(&contest), error);
    if (r < 0)
        return r;
    FOR_EACH(point, bench->points) {
        const char *why =
            point->unavailable[0] ? point->unavailable : "raise --time or --max-write";
        char side = "AB"[point->variant];
        if (point_trials(point) == 0)
            return fail(error, ENOTSUP, "side %c could not run: %s", side, why);
    }
    return conclude(bench, error);
}

const BenchOps compare_bench = {.needs = needs, .run = run};
