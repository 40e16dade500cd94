#include "measure/benches/bench.h"

#define FILL_TIME_SHARE 0.2

void bench_add(Bench *bench, Point point) {
    Point *added = LIST_APPEND(bench->points);
    if (added)
        *added = point;
    else
        bench->out.result = -ENOMEM;
}

static int note_fill(Bench *bench, Filled filled) {
    uint64_t planned_bytes = bench->runner->plan->summary.transfer_bytes;
    bench->file_bytes = filled.file_bytes;
    if (filled.file_bytes >= planned_bytes)
        return 0;
    runner_warn(bench->runner, "shrunk_for_time",
                "the file was cut from %s to %s to fit the time; raise --time for a whole one",
                SIZE_TEXT(planned_bytes), SIZE_TEXT(filled.file_bytes));
    return 0;
}

int bench_open_pool(Bench *bench, size_t directory, Engine engine, Aio largest, BenchPool *ret,
                    Error *error) {
    Runner *runner = bench->runner;
    bool is_first = runner->pools.n == 0;
    PoolSpec spec = {
        .engine = engine,
        .directory_fds = &runner->setup.directory_fds[directory],
        .n_directories = 1,
        .ranks = bench->job->workload.ranks,
        .file_bytes = is_first ? runner->plan->summary.transfer_bytes : bench->file_bytes,
        .times_requests = true,
    };
    for (uint32_t t = 0; t < largest.threads; t++)
        spec.depths[t] = MAX(largest.queue_depth, FILL_DEPTH);
    Aio bulk = {.block_size = MIB, .queue_depth = FILL_DEPTH, .threads = 1, .overlap_events = true};
    Pool *pool = NULL;
    Filled filled;
    int r = runner_open_pool(runner, spec, setting_from_aio(bulk), is_first ? FILL_TIME_SHARE : 1,
                             &pool, &filled, error);
    if (r < 0)
        return r;
    *ret = (BenchPool){.pool = pool,
                       .directory = directory,
                       .file_bytes = filled.file_bytes,
                       .fill_speed = filled.speed};
    return note_fill(bench, filled);
}

int bench_open_file(Bench *bench, Scratch *ret, Error *error) {
    Filled filled;
    int r = runner_open_filled_file(bench->runner, FILL_TIME_SHARE, ret, &filled, error);
    if (r < 0)
        return r;
    return note_fill(bench, filled);
}

int bench_pool_trial(const BenchPool *pool, Point *point, const TrialRequest *request, Sample *ret,
                     Error *error) {
    uint32_t alignment = pool_alignment(pool->pool);
    if (point->aio.block_size % alignment)
        TEXT_APPEND(point->unavailable, "the smallest request here is %u bytes", alignment);
    else if (point->aio.block_size > pool->file_bytes)
        TEXT_SET(point->unavailable, "larger than the file");

    /* Each thread of each rank moves whole requests. */
    uint64_t unit =
        (uint64_t)point->aio.block_size * point->aio.threads * pool_spec(pool->pool)->ranks;
    TrialRequest whole = *request;
    whole.setting = setting_from_aio(point->aio);
    whole.bytes = round_down(request->bytes, unit);
    if (point->unavailable[0] || whole.bytes == 0)
        return 0;
    int r = runner_pool_trial(pool->pool, point->pattern, pool->directory, &whole, ret, error);
    if (r == 0 && ret->bytes > 0)
        point->reached_depth = MAX(point->reached_depth, pool_depth_reached(pool->pool));
    return r;
}

int bench_transfer(void *pool, Point *point, const TrialRequest *request, Sample *ret,
                   Error *error) {
    /* On a slow device the file is small, and so must be what is in flight at the deadline. */
    uint64_t fitting =
        ((const BenchPool *)pool)->file_bytes / point->aio.threads / point->aio.block_size;
    point->aio.queue_depth = (uint32_t)MAX(MIN(point->aio.queue_depth, fitting), 1);
    return bench_pool_trial(pool, point, request, ret, error);
}

int bench_measure(Bench *bench, unsigned rounds, PointWork work, Error *error) {
    if (bench->out.result < 0)
        return fail_memory(error);
    int r = points_run(bench->runner, bench->points, rounds, work, error);
    if (r < 0)
        return r;

    size_t measured = 0;
    size_t scant = 0;
    FOR_EACH(point, bench->points) {
        measured += point_trials(point) > 0;
        scant += !point->unavailable[0] && point_trials(point) < 2;
    }
    if (measured == 0 && bench->points.n > 0 && bench->points.items[0].unavailable[0])
        return fail(error, ENOTSUP, "%s", bench->points.items[0].unavailable);
    if (measured == 0)
        return fail(
            error, ENOTSUP,
            "the budgets ran out before anything was measured; raise --time or --max-write");
    if (scant == 0)
        return 0;
    runner_warn(bench->runner, "incomplete",
                "the budgets left %zu of %zu points with fewer than two trials; raise --time "
                "or --max-write",
                scant, bench->points.n);
    return 0;
}

bool bench_row(Bench *bench, const Point *point, const char *series, const char *label,
               uint64_t x) {
    build_row(&bench->out, series, label, x, "");
    if (point->unavailable[0])
        build_note(&bench->out, PATH("unavailable: %s", point->unavailable));
    else if (point_trials(point) == 0)
        build_note(&bench->out, "not measured within the budgets");
    return !point->unavailable[0] && point_trials(point) > 0;
}
