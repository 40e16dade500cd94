/* What scattering data costs a reader, and what a fresh file costs a writer. */
#include "daemon/worker/lab.h"

#define PIECE_BYTES (4 * MIB)
#define TOLERABLE 0.9
#define WORTH_IT 1.05

enum { DEPTH = 8 };

/* The first points, in this order. The chunks follow. */
typedef enum Way { WAY_OVERWRITE, WAY_APPEND, WAY_PREALLOCATED, WAY_CONTIGUOUS, WAY_CHUNKS } Way;

typedef struct Writer {
    int old_fd;
    uint64_t old_bytes;
    char *data;
} Writer;

static Needs needs(const StudyRequest *request, const Workload *workload) {
    (void)request;
    return (Needs){workload->io_size,     .files = 3,
                   .in_memory = true,     .aio_events = 16,
                   .time_usec = 20 * SEC, .write_bytes = 6 * GIB};
}

/* As a checkpoint is written: piece by piece, and then made durable. */
static int write_pass(Lab *lab, const Point *point, Allowance allowance, Sample *ret,
                      Error *error) {
    const Writer *writer = lab->state;
    uint64_t bytes = round_down(MIN(writer->old_bytes, allowance.write_bytes), MIB), done = 0;
    Scratch fresh = {-1};
    int r = point->variant == WAY_OVERWRITE || bytes == 0
                ? 0
                : scratch_open(lab->assignment->fds[0],
                               point->variant == WAY_PREALLOCATED ? bytes : 0, &fresh, error);
    AUTO_CLOSE int fresh_fd = fresh.fd;
    int fd = fresh_fd >= 0 ? fresh_fd : writer->old_fd;

    uint64_t start_usec = now_usec();
    while (r == 0 && done < bytes && (done == 0 || now_usec() < allowance.deadline_usec)) {
        size_t size = MIN(PIECE_BYTES, bytes - done);
        scratch_renew_data(writer->data, size, random_next(&lab->random));
        r = scratch_write(fd, writer->data, size, done, error);
        done += size;
    }
    if (r == 0 && done > 0 && fdatasync(fd) < 0)
        return fail(error, errno, "a flush failed: %s", strerror(errno));
    *ret = (Sample){(double)done, 1, (double)(now_usec() - start_usec)};
    return r;
}

static int trial(Lab *lab, Point *point, Allowance allowance, Sample *ret, Error *error) {
    return (point->direction == DIRECTION_READ ? lab_transfer(lab, point, allowance, ret, error)
                                               : write_pass(lab, point, allowance, ret, error));
}

static bool add_row(Lab *lab, const Point *point, const Point *base, const char *series,
                    const char *label, uint64_t x) {
    if (!lab_row(lab, point, series, label, x))
        return false;
    lab_figure(lab, "bandwidth", point, METRIC_BANDWIDTH);
    build_figure(&lab->out, "of the first",
                 figure_of_ratio(point == base ? (Ratio){1, 1, 1} : points_ratio(base, point, 1)));
    build_figure(&lab->out, "later passes", figure_of_ratio(point_trend(point)));
    return true;
}

static void conclude(Lab *lab) {
    static const char *const ways[] = {"overwrite", "append", "preallocate"};
    const Point *points = lab->points.items, *whole = &points[WAY_CONTIGUOUS];
    uint32_t smallest = 0;
    build_table(&lab->out, PATH("Reading, %d requests at a time", DEPTH), "layout", "chunk");
    add_row(lab, whole, whole, "contiguous", "", 0);
    for (const Point *point = &points[WAY_CHUNKS]; point < points + lab->points.n; point++) {
        uint32_t size = point->aio.block_size;
        if (add_row(lab, point, whole, "scattered", SIZE_TEXT(size), size) &&
            points_ratio(whole, point, 1).ratio > TOLERABLE && (!smallest || size < smallest))
            smallest = size;
    }
    build_table(&lab->out, "Writing a checkpoint", "file", "way");
    for (Way way = 0; way < WAY_CONTIGUOUS; way++)
        add_row(lab, &points[way], points, way == WAY_OVERWRITE ? "old" : "fresh", ways[way], 0);

    Ratio gain = points_ratio(&points[WAY_APPEND], &points[WAY_PREALLOCATED], 1);
    bool slows = false;
    FOR_EACH(point, lab->points)
        slows |= point_trend(point).high < TOLERABLE;
    ADVISE(lab, "%s; %s%s.",
           smallest ? PATH("Chunks of %s cost under 10%%", SIZE_TEXT(smallest))
                    : "Every chunk size that was tried costs over 10%",
           gain.ratio > WORTH_IT && gain.low > 1
               ? PATH("preallocate new files, which is %.2fx as fast as appending", gain.ratio)
               : "preallocating showed no gain",
           slows ? "; and later passes were slower" : "");
}

static int run(Lab *lab, Error *error) {
    AUTO_FREE char *data = aligned_alloc(MIB, PIECE_BYTES);
    Scratch old;
    int r = data ? lab_fill_scratch(lab, &old, error) : fail_memory(error);
    if (r < 0)
        return r;
    AUTO_CLOSE int old_fd = old.fd;
    scratch_make_data(data, PIECE_BYTES, random_next(&lab->random));
    lab->state = &(Writer){old_fd, lab->file_bytes, data};
    r = lab_open_pool(lab, 0, 0, lab->plan.workload.engine,
                      (Aio){.queue_depth = DEPTH, .threads = 1}, error);
    if (r < 0)
        return r;

    OptionValues chunks = study_option(lab->request, "chunks");
    for (Way way = 0; way < WAY_CONTIGUOUS; way++)
        lab_add(lab, (Point){DIRECTION_WRITE, {PIECE_BYTES, 1, 1, true, true}, way, .weight = 3});
    lab_add(lab, (Point){DIRECTION_READ,
                         {(uint32_t)MIN(PIECE_BYTES, lab->file_bytes), DEPTH, 1, true, true},
                         WAY_CONTIGUOUS});
    for (size_t i = 0; i < chunks.n; i++)
        lab_add(lab, (Point){DIRECTION_READ,
                             {(uint32_t)chunks.items[i], DEPTH, 1, true, true},
                             WAY_CHUNKS,
                             true});
    r = lab_rounds(lab, 8, trial, error);
    if (r == 0)
        conclude(lab);
    return r;
}

const Kind layout_kind = {needs, run};
