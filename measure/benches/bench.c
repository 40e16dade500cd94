#include "measure/benches/bench.h"

#include "measure/strategies/rounds.h"

#define FILL_TIME_SHARE 0.2
#define ENDLESS_BYTES (GIB * GIB) /* A read goes on until its deadline. */

static void note_fill(Bench *bench, Filled filled) {
    uint64_t planned_bytes = bench->runner->plan->summary.transfer_bytes;
    bench->file_bytes = filled.file_bytes;
    if (filled.file_bytes < planned_bytes)
        runner_warn(bench->runner, "shrunk_for_time",
                    "the file was cut from %s to %s to fit the time; raise --time for a whole one",
                    SIZE_TEXT(planned_bytes), SIZE_TEXT(filled.file_bytes));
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
    note_fill(bench, filled);
    return 0;
}

int bench_open_file(Bench *bench, Scratch *ret, Error *error) {
    Filled filled;
    int r = runner_open_filled_file(bench->runner, FILL_TIME_SHARE, ret, &filled, error);
    if (r == 0)
        note_fill(bench, filled);
    return r;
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

int bench_transfer(Bench *bench, Point *point, const TrialRequest *request, Sample *ret,
                   Error *error) {
    /* On a slow device the file is small, and so must be what is in flight at the deadline. */
    uint64_t fitting = bench->pool.file_bytes / point->aio.threads / point->aio.block_size;
    point->aio.queue_depth = (uint32_t)MAX(MIN(point->aio.queue_depth, fitting), 1);
    return bench_pool_trial(&bench->pool, point, request, ret, error);
}

typedef struct Schedule {
    Bench *bench;
    PointTrial *trial;
    unsigned count;
    size_t turns; /* Of all points, so far. */
    uint64_t start_usec;
    Point *current;
} Schedule;

static double weight_of(const Point *point) {
    if (point->unavailable[0])
        return 0;
    return point->weight > 0 ? point->weight : 1;
}

static double metric_of(const Sample *sample, Metric metric) {
    const Histogram *latency = &sample->latency;
    switch (metric) {
    case METRIC_BANDWIDTH:
        return (double)sample->bytes / (double)sample->usec * SEC;
    case METRIC_REQUESTS:
        return sample->requests / (double)sample->usec * SEC;
    case METRIC_TIME_EACH:
        return (double)sample->usec / sample->requests;
    case METRIC_MEAN:
        return histogram_mean(latency);
    case METRIC_DEVIATION:
        return histogram_deviation(latency);
    default:
        return histogram_quantile(latency, metric == METRIC_P99 ? 0.99 : 0.5);
    }
}

static void keep(Point *point, const Sample *sample) {
    point->total.bytes += sample->bytes;
    point->total.requests += sample->requests;
    point->total.usec += sample->usec;
    histogram_merge(&point->total.latency, &sample->latency);
    for (Metric metric = 0; metric < METRIC_END; metric++)
        point->series[metric].values[point->turns] = metric_of(sample, metric);
}

/* The point gets its share of what is left, beside all the turns that are still to come. */
static TrialRequest make_request(const Schedule *schedule, const Point *point) {
    double all = 0;
    double writing = 0;
    FOR_EACH(other, schedule->bench->points) {
        double weight = weight_of(other) * (double)(schedule->count - other->turns);
        all += weight;
        writing += other->direction == DIRECTION_WRITE ? weight : 0;
    }
    const Runner *runner = schedule->bench->runner;
    TrialRequest request = {
        .phase = PHASE_RATE,
        .direction = point->direction,
        .setting = setting_from_aio(point->aio),
        .bytes = ENDLESS_BYTES,
        .deadline_usec = runner_now(runner) +
                         (uint64_t)((double)runner_time_left(runner) * weight_of(point) / all),
    };
    if (point->direction == DIRECTION_WRITE)
        request.bytes = (uint64_t)((double)runner_writes_left(runner) * weight_of(point) / writing);
    return request;
}

static int run_point(void *state, const TrialRequest *request, Sample *ret, Error *error) {
    const Schedule *schedule = state;
    return schedule->trial(schedule->bench, schedule->current, request, ret, error);
}

/* Trials often end before their deadlines, so the turns so far tell more than the budget does. */
static void estimate_end(const Schedule *schedule) {
    Runner *runner = schedule->bench->runner;
    double done = (double)schedule->turns;
    double all = (double)(schedule->count * schedule->bench->points.n);
    double spent_usec = (double)(runner_now(runner) - schedule->start_usec);
    if (done >= fmin((double)schedule->bench->points.n, all / 10))
        runner->expected_end_usec = schedule->start_usec + (uint64_t)(spent_usec * all / done);
}

static int take_turn(void *state, size_t side, Error *error) {
    Schedule *schedule = state;
    Runner *runner = schedule->bench->runner;
    Point *point = &schedule->bench->points.items[side];
    if (!point->unavailable[0] && point->overrun_usec < runner_time_left(runner)) {
        schedule->current = point;
        TrialRequest request = make_request(schedule, point);
        Sample sample;
        int r = runner_required_trial(runner, (Work){.run = run_point, .state = schedule}, request,
                                      &sample, error);
        if (r < 0)
            return r;
        point->overrun_usec = less_by(runner_now(runner), request.deadline_usec);
        if (r > 0 && !point->unavailable[0])
            keep(point, &sample);
    }
    point->turns++;
    schedule->turns++;
    estimate_end(schedule);
    return 1;
}

int bench_measure(Bench *bench, unsigned rounds, PointTrial *trial, Error *error) {
    Schedule schedule = {
        .bench = bench, .trial = trial, .count = rounds, .start_usec = runner_now(bench->runner)};
    Rounds turns = {.runner = bench->runner,
                    .n_sides = bench->points.n,
                    .take_turn = take_turn,
                    .state = &schedule};
    for (unsigned round = 0; round < rounds; round++) {
        int r = rounds_run_next(&turns, error);
        if (r < 0)
            return r;
    }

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
    if (scant > 0)
        runner_warn(
            bench->runner, "incomplete",
            "the budgets left %zu of %zu points with fewer than two trials; raise --time or "
            "--max-write",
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

size_t point_trials(const Point *point) {
    return series_logs(&point->series[METRIC_BANDWIDTH], NULL, (double[MOST_ROUNDS]){0});
}

static Unit unit_of(Metric metric) {
    if (metric == METRIC_BANDWIDTH)
        return UNIT_BYTES_PER_SECOND;
    return metric == METRIC_REQUESTS ? UNIT_PER_SECOND : UNIT_MICROSECONDS;
}

Figure point_figure(const Point *point, Metric metric) {
    double value = point->total.usec > 0 ? metric_of(&point->total, metric) : 0;
    double factor = ratio_with_margin(0, series_margin(&point->series[metric])).high;
    return (Figure){
        .unit = unit_of(metric), .value = value, .low = value / factor, .high = value * factor};
}

Ratio points_ratio(const Point *a, const Point *b) {
    return series_ratio(&b->series[METRIC_BANDWIDTH], &a->series[METRIC_BANDWIDTH], PAIRED_MARGIN);
}
