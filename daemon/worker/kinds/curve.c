/* Bandwidth and latency against the size of a request. */
#include "daemon/worker/lab.h"

#define LARGEST_BYTES (16 * MIB)
#define NEAR_PEAK 0.9

static Needs needs(const StudyRequest *request, const Workload *workload) {
    return (Needs){workload->io_size,     .files = 1,
                   .in_memory = true,     .aio_events = study_number(request, "depth"),
                   .time_usec = 20 * SEC, .write_bytes = 4 * GIB};
}

static void tabulate(Lab *lab, Direction direction, uint32_t *ret_smallest, double *ret_peak) {
    FOR_EACH(point, lab->points)
        if (point->direction == direction)
            *ret_peak = MAX(*ret_peak, point_figure(point, METRIC_BANDWIDTH).value);
    FOR_EACH(point, lab->points) {
        if (point->direction != direction ||
            !lab_row(lab, point, direction_names[direction], SIZE_TEXT(point->aio.block_size),
                     point->aio.block_size))
            continue;
        lab_figure(lab, "bandwidth", point, METRIC_BANDWIDTH);
        lab_figure(lab, "median", point, METRIC_MEDIAN);
        lab_figure(lab, "p99", point, METRIC_P99);
        if (!*ret_smallest && point_figure(point, METRIC_BANDWIDTH).value >= NEAR_PEAK * *ret_peak)
            *ret_smallest = point->aio.block_size;
    }
}

static int run(Lab *lab, Error *error) {
    /* One call for each request, so that the kernel does not merge them. */
    Aio aio = {0, (uint32_t)study_number(lab->request, "depth"), 1, true, true};
    int r = lab_open_pool(lab, 0, 0, lab->plan.workload.engine, aio, error);
    if (r < 0)
        return r;
    for (aio.block_size = pool_alignment(lab->pools[0]); aio.block_size <= LARGEST_BYTES;
         aio.block_size *= 2)
        FOR_EACH_DIRECTION(d)
            lab_add(lab, (Point){d, aio});
    r = lab_rounds(lab, 6, lab_transfer, error);
    if (r < 0)
        return r;

    uint32_t smallest[DIRECTION_END] = {0};
    double peak[DIRECTION_END] = {0};
    build_table(&lab->out, PATH("Sequential requests at depth %u", aio.queue_depth), "direction",
                "request");
    FOR_EACH_DIRECTION(d)
        tabulate(lab, d, &smallest[d], &peak[d]);
    ADVISE(lab, "The smallest request that reaches 90%% of the peak is");
    FOR_EACH_DIRECTION(d)
        ADVISE(lab, " %s for %ss%s%s", smallest[d] ? SIZE_TEXT(smallest[d]) : "unknown",
               direction_names[d], smallest[d] ? PATH(" (peak %s)", RATE_TEXT(peak[d])) : "",
               d == DIRECTION_READ ? " and" : ".");
    return 0;
}

const Kind curve_kind = {needs, run};
