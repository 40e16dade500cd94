/* What a kind of benchmark has to work with: the runner, its points, and the study that it builds.
 */
#pragma once

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "measure/runner/scratch_files.h"
#include "measure/strategies/points.h"
#include "render/tables.h"
#include "stats/loss.h"

typedef struct Bench {
    Runner *runner;
    const JobSpec *job;
    PointList points;
    Study *study;
    Builder out;
    uint64_t file_bytes; /* What the fill reached. */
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

/* Earlier points may move. A failure shows in bench_measure(). */
void bench_add(Bench *bench, Point point);

/* A pool of the runner's, and where its files are. */
typedef struct BenchPool {
    Pool *pool;
    size_t directory;
    uint64_t file_bytes;
    double fill_speed;
} BenchPool;

/* Opens and fills a pool for settings with up to these threads and depth. A second pool gets files
 * as large as the first's. */
int bench_open_pool(Bench *bench, size_t directory, Engine engine, Aio largest, BenchPool *ret,
                    Error *error);

/* Opens and fills a file for I/O of the benchmark's own. The runner closes it. */
int bench_open_file(Bench *bench, Scratch *ret, Error *error);

/* Runs a point as it is, on the pool. */
int bench_pool_trial(const BenchPool *pool, Point *point, const TrialRequest *request, Sample *ret,
                     Error *error);

/* The same as PointWork, whose state is a BenchPool. It lowers a depth that the file cannot hold.
 */
int bench_transfer(void *pool, Point *point, const TrialRequest *request, Sample *ret,
                   Error *error);

/* Runs the points, and warns of those that the budgets left short. */
int bench_measure(Bench *bench, unsigned rounds, PointWork work, Error *error);

/* Starts the point's row. Returns false, with a note in the row, if it has no figures. */
bool bench_row(Bench *bench, const Point *point, const char *series, const char *label, uint64_t x);

static inline void bench_figure(Bench *bench, const char *name, const Point *point, Metric metric) {
    build_figure(&bench->out, name, point_figure(point, metric));
}

#define ADVISE(bench, ...) TEXT_APPEND((bench)->study->advice, __VA_ARGS__)
