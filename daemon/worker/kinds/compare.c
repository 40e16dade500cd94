/* Two settings, engines or mounts, in shuffled turns. */
#include "daemon/worker/lab.h"
#include "render/contrast.h"

enum { LEAST_ROUNDS = 5 };

static Needs needs(const StudyRequest *request, const Workload *workload) {
    uint64_t events = 0;
    FOR_EACH(side, request->sides)
        events +=
            2 * (uint64_t)MAX(side->aio.queue_depth, 16) * side->aio.threads * workload->ranks;
    return (Needs){workload->io_size,     .files = 2 * workload->ranks,
                   .in_memory = true,     .aio_events = events,
                   .time_usec = 15 * SEC, .write_bytes = 4 * GIB * workload->ranks};
}

static int trial(Lab *lab, Point *point, Allowance allowance, Sample *ret, Error *error) {
    return lab_pool_trial(lab, lab->pools[1] ? point->variant : 0, point, allowance,
                          lab->file_bytes * lab->plan.workload.ranks, ret, error);
}

/* Two settings share their files where they can, so that nothing else differs. */
static int open_pools(Lab *lab, Aio largest, Error *error) {
    const Side *sides = lab->request->sides.items;
    int r = lab_open_pool(lab, 0, 0, sides[0].engine, largest, error);
    if (r == 0 && (lab->assignment->n > 1 || sides[0].engine != sides[1].engine))
        r = lab_open_pool(lab, 1, lab->assignment->n - 1, sides[1].engine, largest, error);
    return r;
}

/* A trial that is shorter than a few windows would not show its setting, so deep ones get fewer. */
static unsigned count_rounds(const Lab *lab) {
    const Side *sides = lab->request->sides.items;
    uint64_t window = MAX(aio_window_bytes(sides[0].aio), aio_window_bytes(sides[1].aio));
    uint64_t bytes = MIN(3 * window, lab->file_bytes) * lab->plan.workload.ranks;
    uint64_t affordable =
        less_by(lab->plan.max_write_bytes, lab->run.cost.written_bytes) / (2 * bytes);
    return lab->plan.workload.write ? (unsigned)MAX(MIN(affordable, MOST_ROUNDS), LEAST_ROUNDS)
                                    : MOST_ROUNDS;
}

static int conclude(Lab *lab) {
    const Location *locations = lab->assignment->locations;
    Study *study = &lab->run.study;
    size_t each = lab->points.n / 2, last_location = lab->assignment->n - 1;
    build_table(&lab->out, "In shuffled turns", "direction", "side");
    for (size_t i = 0; i < lab->points.n; i++) {
        const Point *first = &lab->points.items[i / 2], *point = first + i % 2 * each;
        const char *label =
            PATH("%c: %s%s%s, %s", "AB"[i % 2], last_location ? locations[i % 2].device.name : "",
                 last_location ? ", " : "", engine_names[lab->request->sides.items[i % 2].engine],
                 AIO_TEXT(point->aio));
        if (!lab_row(lab, point, direction_names[point->direction], label, 0))
            continue;
        lab_figure(lab, "bandwidth", point, METRIC_BANDWIDTH);
        if (point != first)
            build_figure(&lab->out, "of A", figure_of_ratio(points_ratio(first, point, 1)));
    }
    Ratio ratio = points_ratio(lab->points.items, lab->points.items + each, each);
    study->comparison = (Comparison){contrast_of(ratio), ratio};
    contrast_describe(study->comparison, "A", "B", study->advice, sizeof study->advice);
    return list_differences(&locations[0].device, NULL, &locations[last_location].device, NULL,
                            &study->differences);
}

static int run(Lab *lab, Error *error) {
    const Side *sides = lab->request->sides.items;
    Aio largest = {.queue_depth = MAX(sides[0].aio.queue_depth, sides[1].aio.queue_depth),
                   .threads = MAX(sides[0].aio.threads, sides[1].aio.threads)};
    int r = open_pools(lab, largest, error);
    if (r < 0)
        return r;
    for (unsigned side = 0; side < 2; side++)
        FOR_EACH_DIRECTION(d)
            if (d == DIRECTION_READ ? lab->plan.workload.read : lab->plan.workload.write)
                lab_add(lab, (Point){d, sides[side].aio, side});
    r = lab_rounds(lab, count_rounds(lab), trial, error);
    FOR_EACH(point, lab->points)
        if (r == 0 && point_trials(point) == 0)
            r = fail(error, ENOTSUP, "side %c could not run: %s", "AB"[point->variant],
                     point -> unavailable[0] ? point -> unavailable
                                             : "raise --time or --max-write");
    return r < 0 ? r : conclude(lab) < 0 ? fail_memory(error) : 0;
}

const Kind compare_kind = {needs, run};
