/* What a kind of benchmark has to work with. It measures a fixed set of points in shuffled rounds,
 * so that all meet the same noise, and builds a study of their figures. */
#pragma once

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "measure/runner/scratch_files.h"
#include "render/tables.h"
#include "stats/loss.h"
#include "stats/series.h"

typedef enum Metric {
    METRIC_BANDWIDTH,
    METRIC_REQUESTS,  /* Each second. */
    METRIC_TIME_EACH, /* The whole time, over the requests. */
    METRIC_MEDIAN,    /* Of the latencies, as are the rest. */
    METRIC_P99,
    METRIC_MEAN,
    METRIC_DEVIATION,
    METRIC_END,
} Metric;

typedef struct Point {
    Direction direction;
    Aio aio;
    unsigned variant; /* Its meaning is the benchmark's. */
    Pattern pattern;
    double weight;        /* Its share of the budgets, against a usual point's 1. 0 is 1 too. */
    char unavailable[96]; /* Why it does not run. */

    Sample total;
    Series series[METRIC_END];
    size_t turns;
    uint64_t overrun_usec; /* By how much its last trial passed its deadline. */
    double reached_depth;  /* The most requests that it had in flight, on average over a trial. */
} Point;

/* A pool of the runner's, and where its files are. */
typedef struct BenchPool {
    Pool *pool;
    size_t directory;
    uint64_t file_bytes;
    double fill_speed;
} BenchPool;

typedef struct Bench {
    Runner *runner;
    const JobSpec *job;
    LIST(Point) points;
    Study *study;
    Builder out;
    uint64_t file_bytes; /* What the fill reached. */
    BenchPool pool;      /* For bench_transfer(). */
    void *state;         /* For the trials of the kind. */
} Bench;

typedef struct BenchOps {
    Needs (*needs)(const JobSpec *job);
    /* Measures, and builds the tables and the advice. */
    int (*run)(Bench *bench, Error *error);
    bool buffered; /* Its I/O goes through the page cache, so the counters say nothing of it. */
} BenchOps;

/* The fill may take a quarter of the write budget. */
enum { BENCH_WRITE_PASSES = 4 };

/* A pool's queues are at least this deep, for the fill. */
enum { FILL_DEPTH = 16 };

static inline OptionValues job_option(const JobSpec *job, const char *name) {
    return bench_option(job->bench, &job->options, name);
}

static inline uint64_t job_number(const JobSpec *job, const char *name) {
    return job_option(job, name).items[0];
}

/* One thread that sends each request on its own, so that the kernel does not merge them. */
static inline Aio unmerged_requests(uint32_t block_size, uint32_t queue_depth) {
    return (Aio){.block_size = block_size,
                 .queue_depth = queue_depth,
                 .threads = 1,
                 .single_submit = true,
                 .overlap_events = true};
}

/* Opens and fills a pool for settings with up to these threads and depth. A second pool gets files
 * as large as the first's. */
int bench_open_pool(Bench *bench, size_t directory, Engine engine, Aio largest, BenchPool *ret,
                    Error *error);

/* Opens and fills a file for I/O of the benchmark's own. The runner closes it. */
int bench_open_file(Bench *bench, Scratch *ret, Error *error);

/* Runs a point as it is, on the pool. */
int bench_pool_trial(const BenchPool *pool, Point *point, const TrialRequest *request, Sample *ret,
                     Error *error);

/* Runs one trial of a point. One that cannot run says why in `unavailable`, and moves nothing. */
typedef int PointTrial(Bench *bench, Point *point, const TrialRequest *request, Sample *ret,
                       Error *error);

/* Runs a point on the bench's pool. It lowers a depth that the file cannot hold. */
PointTrial bench_transfer;

/* Shares what is left of the budgets among the rounds, and warns of points that were left short. */
int bench_measure(Bench *bench, unsigned rounds, PointTrial *trial, Error *error);

size_t point_trials(const Point *point);

/* From the totals, with an interval from the scatter between rounds. */
Figure point_figure(const Point *point, Metric metric);

/* b's bandwidth over a's, round by round. */
Ratio points_ratio(const Point *a, const Point *b);

/* Starts the point's row. Returns false, with a note in the row, if it has no figures. */
bool bench_row(Bench *bench, const Point *point, const char *series, const char *label, uint64_t x);

static inline void bench_figure(Bench *bench, const char *name, const Point *point, Metric metric) {
    build_figure(&bench->out, name, point_figure(point, metric));
}

#define ADVISE(bench, ...) TEXT_APPEND((bench)->study->advice, __VA_ARGS__)
