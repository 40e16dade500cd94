/* Small durable writes, as a database's log makes them. They are direct, and overwrite a filled
 * file, so that the cost over none is the flush's alone. */
#include <fcntl.h>
#include <liburing.h>
#include <pthread.h>

#include "daemon/worker/lab.h"

/* How far the writer may run ahead of the flusher. */
enum { MOST_IN_A_GROUP = 64 };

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
    uint64_t offset;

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
    close_indirect(&log->fd);
    close_indirect(&log->dsync_fd);
    free(log->record);
}

static Needs needs(const StudyRequest *request, const Workload *workload) {
    (void)request;
    return (Needs){MIN(workload->io_size, 64 * MIB), .files = 1, .time_usec = 10 * SEC,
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
    for (struct io_uring_cqe *completion; r >= 0 && completions.requests < 2 &&
                                          (r = io_uring_wait_cqe(&log->ring, &completion)) == 0;) {
        completions_add(&completions, completion->res, completion->user_data);
        io_uring_cqe_seen(&log->ring, completion);
    }
    r = r < 0 ? r : completions.error;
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

static int trial(Lab *lab, Point *point, Allowance allowance, Sample *ret, Error *error) {
    Log *log = lab->state;
    pthread_t flusher = 0;
    log->stopping = false;
    /* So that no strategy pays for what the one before it left. */
    int r = fdatasync(log->fd) < 0             ? errno
            : point->variant == STRATEGY_GROUP ? pthread_create(&flusher, NULL, flusher_main, log)
                                               : 0;
    if (r != 0)
        return fail(error, r, "cannot start flushing: %s", strerror(r));

    uint64_t start_usec = now_usec();
    while (r == 0 && ret->bytes + log->size <= (double)allowance.write_bytes &&
           (ret->requests == 0 || now_usec() < allowance.deadline_usec)) {
        scratch_renew_data(log->record, log->size, random_next(&lab->random));
        log->offset =
            log->offset + 2 * (uint64_t)log->size > lab->file_bytes ? 0 : log->offset + log->size;
        uint32_t ticks = now_ticks();
        r = commit(log, point->variant, error);
        histogram_add(&ret->latency, now_ticks() - ticks);
        ret->requests++;
        ret->bytes += log->size;
    }
    if (point->variant == STRATEGY_GROUP) {
        tell_flusher(log, true);
        pthread_join(flusher, NULL);
    }
    ret->usec = (double)(now_usec() - start_usec);
    return r == 0 && log->flush_result < 0
               ? fail(error, log->flush_result, "a flush failed: %s", strerror(-log->flush_result))
               : r;
}

/* Asks the kernel by trying, and says why a strategy cannot be had. */
static void probe(Log *log, Point *point) {
    Error error;
    int r = 0;
    if (point->variant == STRATEGY_DSYNC &&
        (log->dsync_fd = scratch_reopen(log->fd, O_DIRECT | O_DSYNC)) < 0)
        r = log->dsync_fd;
    if (point->variant == STRATEGY_LINKED &&
        (log->has_ring = (r = io_uring_queue_init(2, &log->ring, 0)) == 0))
        r = write_linked(log, &error);
    if (r < 0)
        TEXT_SET(point->unavailable, strerror(-r));
}

static void conclude(Lab *lab, uint32_t size) {
    const Point *points = lab->points.items, *cheapest = NULL, *at_once = NULL;
    build_table(&lab->out, PATH("Writes of %s", SIZE_TEXT(size)), "durable", "strategy");
    FOR_EACH(point, lab->points) {
        Strategy strategy = point->variant;
        if (!lab_row(lab, point,
                     strategy == STRATEGY_NONE    ? "never"
                     : strategy == STRATEGY_GROUP ? "in groups"
                                                  : "on return",
                     names[strategy], 0))
            continue;
        lab_figure(lab, "iteration", point, METRIC_TIME_EACH);
        lab_figure(lab, "p99", point, METRIC_P99);
        if (strategy == STRATEGY_NONE)
            continue;
        build_figure(&lab->out, "over none", points_extra_time(points, point));
        /* A later, more elaborate strategy has to be clearly cheaper. */
        if (!cheapest || points_ratio(cheapest, point, 1).low > 1.02)
            cheapest = point;
        if (strategy != STRATEGY_GROUP && (!at_once || points_ratio(at_once, point, 1).low > 1.02))
            at_once = point;
    }
    if (!cheapest) {
        ADVISE(lab, "No durable strategy was measured within the budgets.");
        return;
    }
    ADVISE(lab, "The cheapest durable strategy is %s%s, at %s an iteration",
           cheapest == at_once ? "" : "the ", names[cheapest->variant],
           FIGURE_TEXT(UNIT_MICROSECONDS, point_figure(cheapest, METRIC_TIME_EACH).value));
    if (at_once && at_once != cheapest)
        ADVISE(lab, "; where each write must be durable before the next, it is %s, at %s",
               names[at_once->variant],
               FIGURE_TEXT(UNIT_MICROSECONDS, point_figure(at_once, METRIC_TIME_EACH).value));
    ADVISE(lab, ".");
}

static int run(Lab *lab, Error *error) {
    CLEANUP(log_done)
    Log log = {.fd = -1,
               .dsync_fd = -1,
               .size = (uint32_t)study_number(lab->request, "record"),
               .record = aligned_alloc(MIB, MIB),
               .lock = PTHREAD_MUTEX_INITIALIZER,
               .changed = PTHREAD_COND_INITIALIZER};
    Scratch scratch;
    int r = log.record ? lab_fill_scratch(lab, &scratch, error) : fail_memory(error);
    if (r < 0)
        return r;
    log.fd = scratch.fd;
    if (log.size % scratch.alignment)
        return fail(error, ENOTSUP, "--record must be a multiple of %u bytes on this device",
                    scratch.alignment);
    scratch_make_data(log.record, log.size, random_next(&lab->random));
    lab->state = &log;

    for (Strategy strategy = 0; strategy < STRATEGY_END; strategy++) {
        Point point = {DIRECTION_WRITE, {log.size, 1, 1, true, true}, strategy};
        probe(&log, &point);
        lab_add(lab, point);
    }
    r = lab_rounds(lab, 10, trial, error);
    if (r == 0)
        conclude(lab, log.size);
    return r;
}

const Kind flush_kind = {needs, run};
