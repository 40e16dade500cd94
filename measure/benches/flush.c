/* Small durable writes, as a database's log makes them. They are direct, and overwrite a filled
 * file, so that the cost over none is the flush's alone. */
#include <fcntl.h>
#include <liburing.h>
#include <pthread.h>

#include "measure/benches/bench.h"

/* How far the writer may run ahead of the flusher. */
enum { MOST_IN_A_GROUP = 64 };

enum { ROUNDS = 10 };

#define LOG_BYTES (64 * MIB)
#define CLEARLY_CHEAPER 1.02 /* What a more elaborate strategy must be shown to gain. */

typedef enum Strategy {
    STRATEGY_NONE,
    STRATEGY_FDATASYNC,
    STRATEGY_GROUP,
    STRATEGY_DSYNC,
    STRATEGY_LINKED,
    STRATEGY_END
} Strategy;
static const char *const names[] = {"none", "fdatasync", "flusher thread", "O_DSYNC",
                                    "io_uring linked fsync"};

typedef struct Log {
    int fd, dsync_fd;
    struct io_uring ring;
    bool has_ring;
    char *record;
    uint32_t size;
    uint64_t offset, file_bytes;
    Random *random;

    /* Shared with the flusher. */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    uint64_t written, durable;
    bool stopping;
    int flush_result;
} Log;

static void log_done(Log *log) {
    if (log->has_ring)
        io_uring_queue_exit(&log->ring);
    close_indirect(&log->dsync_fd);
    free(log->record);
}

static Needs needs(const JobSpec *job) {
    return (Needs){.file_bytes = MIN(job->workload.io_size, LOG_BYTES),
                   .files = 1,
                   .passes = BENCH_WRITE_PASSES,
                   .time_usec = 10 * SEC,
                   .write_bytes = GIB};
}

static void *flusher_main(void *userdata) {
    Log *log = userdata;
    pthread_mutex_lock(&log->lock);
    while (!log->stopping || log->durable < log->written) {
        uint64_t group_end = log->written;
        if (log->durable == group_end) {
            pthread_cond_wait(&log->changed, &log->lock);
            continue;
        }
        pthread_mutex_unlock(&log->lock);
        int r = fdatasync(log->fd) < 0 ? -errno : 0;
        pthread_mutex_lock(&log->lock);
        log->flush_result = MIN(log->flush_result, r);
        log->durable = group_end;
        pthread_cond_broadcast(&log->changed);
    }
    pthread_mutex_unlock(&log->lock);
    return NULL;
}

static void tell_flusher(Log *log, bool stop) {
    pthread_mutex_lock(&log->lock);
    log->written += !stop;
    log->stopping = stop;
    pthread_cond_broadcast(&log->changed);
    while (log->written - log->durable >= MOST_IN_A_GROUP)
        pthread_cond_wait(&log->changed, &log->lock);
    pthread_mutex_unlock(&log->lock);
}

static int write_linked(Log *log, Error *error) {
    struct io_uring_sqe *entry = io_uring_get_sqe(&log->ring);
    io_uring_prep_write(entry, log->fd, log->record, log->size, log->offset);
    entry->flags = IOSQE_IO_LINK;
    entry->user_data = log->size;
    entry = io_uring_get_sqe(&log->ring);
    io_uring_prep_fsync(entry, log->fd, IORING_FSYNC_DATASYNC);
    entry->user_data = 0;

    Completions completions = {0};
    int r = io_uring_submit_and_wait(&log->ring, 2);
    while (r >= 0 && completions.requests < 2) {
        struct io_uring_cqe *completion;
        r = io_uring_wait_cqe(&log->ring, &completion);
        if (r < 0)
            break;
        completions_add(&completions, completion->res, completion->user_data);
        io_uring_cqe_seen(&log->ring, completion);
    }
    if (r >= 0)
        r = completions.error;
    return r < 0 ? fail(error, r, "a linked write failed: %s", strerror(-r)) : 0;
}

static int commit(Log *log, Strategy strategy, Error *error) {
    if (strategy == STRATEGY_LINKED)
        return write_linked(log, error);
    int r = scratch_write(strategy == STRATEGY_DSYNC ? log->dsync_fd : log->fd, log->record,
                          log->size, log->offset, error);
    if (r == 0 && strategy == STRATEGY_GROUP)
        tell_flusher(log, false);
    if (r == 0 && strategy == STRATEGY_FDATASYNC && fdatasync(log->fd) < 0)
        return fail(error, errno, "a flush failed: %s", strerror(errno));
    return r;
}

static int write_records(Log *log, Strategy strategy, const TrialRequest *request, Sample *ret,
                         Error *error) {
    while (ret->bytes + log->size <= request->bytes &&
           (ret->bytes == 0 || now_usec() < request->deadline_usec)) {
        scratch_renew_data(log->record, log->size, random_next(log->random));
        log->offset += log->size;
        if (log->offset + log->size > log->file_bytes)
            log->offset = 0;
        uint32_t ticks = now_ticks();
        int r = commit(log, strategy, error);
        if (r < 0)
            return r;
        histogram_add(&ret->latency, now_ticks() - ticks);
        ret->requests++;
        ret->bytes += log->size;
    }
    return 0;
}

static int write_beside_flusher(Log *log, const TrialRequest *request, Sample *ret, Error *error) {
    pthread_t flusher;
    log->stopping = false;
    int r = pthread_create(&flusher, NULL, flusher_main, log);
    if (r != 0)
        return fail(error, r, "cannot start the flusher thread: %s", strerror(r));
    r = write_records(log, STRATEGY_GROUP, request, ret, error);
    tell_flusher(log, true);
    pthread_join(flusher, NULL);
    if (r == 0 && log->flush_result < 0)
        return fail(error, log->flush_result, "a flush failed: %s", strerror(-log->flush_result));
    return r;
}

static int trial(Bench *bench, Point *point, const TrialRequest *request, Sample *ret,
                 Error *error) {
    Log *log = bench->state;
    /* So that no strategy pays for what the one before it left. */
    if (fdatasync(log->fd) < 0)
        return fail(error, errno, "a flush failed: %s", strerror(errno));
    uint64_t start_usec = now_usec();
    int r;
    if (point->variant == STRATEGY_GROUP)
        r = write_beside_flusher(log, request, ret, error);
    else
        r = write_records(log, point->variant, request, ret, error);
    ret->usec = now_usec() - start_usec;
    return r;
}

/* Asks the kernel by trying. A negative return says why the strategy cannot be had. */
static int prepare(Log *log, Strategy strategy) {
    if (strategy == STRATEGY_DSYNC) {
        log->dsync_fd = scratch_reopen(log->fd, O_DIRECT | O_DSYNC);
        return MIN(log->dsync_fd, 0);
    }
    if (strategy != STRATEGY_LINKED)
        return 0;
    int r = io_uring_queue_init(2, &log->ring, 0);
    if (r < 0)
        return r;
    log->has_ring = true;
    return write_linked(log, &(Error){0});
}

static const char *when_durable(Strategy strategy) {
    if (strategy == STRATEGY_NONE)
        return "never";
    return strategy == STRATEGY_GROUP ? "in groups" : "on return";
}

/* What each iteration takes over the base's, round by round. */
static Figure extra_time(const Point *base, const Point *point) {
    const double *before = base->series[METRIC_TIME_EACH].values;
    const double *after = point->series[METRIC_TIME_EACH].values;
    double extras[MOST_ROUNDS] = {0};
    size_t n = 0;
    for (size_t round = 0; round < MOST_ROUNDS; round++)
        if (before[round] > 0 && after[round] > 0)
            extras[n++] = after[round] - before[round];
    Estimate found = n < 2 ? (Estimate){extras[0], fabs(extras[0])} : trimmed_mean(extras, n);
    double margin = hypot(estimate_margin(found), UNSEEN_MARGIN * found.mean);
    return (Figure){.unit = UNIT_MICROSECONDS,
                    .value = found.mean,
                    .low = found.mean - margin,
                    .high = found.mean + margin};
}

static const Point *cheaper_of(const Point *earlier, const Point *later) {
    return !earlier || is_faster(points_ratio(earlier, later), 1, CLEARLY_CHEAPER) ? later
                                                                                   : earlier;
}

#define ITERATION_TEXT(point) \
    FIGURE_TEXT(UNIT_MICROSECONDS, point_figure((point), METRIC_TIME_EACH).value)

static void conclude(Bench *bench, uint32_t size) {
    const Point *unflushed = &bench->points.items[STRATEGY_NONE];
    const Point *cheapest = NULL;
    const Point *on_return = NULL;
    build_table(&bench->out, PATH("Writes of %s", SIZE_TEXT(size)), "durable", "strategy");
    FOR_EACH(point, bench->points) {
        Strategy strategy = point->variant;
        if (!bench_row(bench, point, when_durable(strategy), names[strategy], 0))
            continue;
        bench_figure(bench, "iteration", point, METRIC_TIME_EACH);
        bench_figure(bench, "p99", point, METRIC_P99);
        if (strategy == STRATEGY_NONE)
            continue;
        build_figure(&bench->out, "over none", extra_time(unflushed, point));
        cheapest = cheaper_of(cheapest, point);
        if (strategy != STRATEGY_GROUP)
            on_return = cheaper_of(on_return, point);
    }
    if (!cheapest) {
        ADVISE(bench, "No durable strategy was measured within the budgets.");
        return;
    }
    ADVISE(bench, "The cheapest durable strategy is %s%s, at %s an iteration",
           cheapest == on_return ? "" : "the ", names[cheapest->variant], ITERATION_TEXT(cheapest));
    if (on_return && on_return != cheapest)
        ADVISE(bench, "; where each write must be durable before the next, it is %s, at %s",
               names[on_return->variant], ITERATION_TEXT(on_return));
    ADVISE(bench, ".");
}

static int run(Bench *bench, Error *error) {
    Scratch scratch;
    int r = bench_open_file(bench, &scratch, error);
    if (r < 0)
        return r;
    CLEANUP(log_done)
    Log log = {.fd = scratch.fd,
               .dsync_fd = -1,
               .record = aligned_alloc(MIB, MIB),
               .size = (uint32_t)job_number(bench->job, "record"),
               .file_bytes = bench->file_bytes,
               .random = &bench->runner->random,
               .lock = PTHREAD_MUTEX_INITIALIZER,
               .changed = PTHREAD_COND_INITIALIZER};
    if (!log.record)
        return fail_memory(error);
    if (log.size % scratch.alignment)
        return fail(error, ENOTSUP, "--record must be a multiple of %u bytes on this device",
                    scratch.alignment);
    scratch_make_data(log.record, log.size, random_next(log.random));

    for (Strategy strategy = 0; strategy < STRATEGY_END; strategy++) {
        Point point = {.direction = DIRECTION_WRITE,
                       .aio = unmerged_requests(log.size, 1),
                       .variant = strategy};
        r = prepare(&log, strategy);
        if (r < 0)
            TEXT_SET(point.unavailable, strerror(-r));
        *LIST_ADD(bench->points) = point;
    }
    bench->state = &log;
    r = bench_measure(bench, ROUNDS, trial, error);
    if (r == 0)
        conclude(bench, log.size);
    return r;
}

const BenchOps flush_bench = {.needs = needs, .run = run};
