/* Peak bandwidth and IOPS, each as its consumer defines it, and latency against depth. */
#include "daemon/worker/lab.h"

enum { DEEPEST = 256, SEASTAR_DEPTH = 128, MOST_CORES = 16 };

typedef enum Test {
    TEST_SEASTAR_BANDWIDTH,
    TEST_IOCOST_BANDWIDTH,
    TEST_SEASTAR_IOPS,
    TEST_IOCOST_SEQUENTIAL,
    TEST_IOCOST_RANDOM,
    TEST_DEPTH
} Test;

/* The formats seastar and iocost find their rows by these. */
static const char *const labels[] = {"seastar bandwidth", "iocost bandwidth", "seastar random",
                                     "iocost sequential", "iocost random"};

static Needs needs(const StudyRequest *request, const Workload *workload) {
    (void)request;
    return (Needs){workload->io_size,     .files = 1,
                   .in_memory = true,     .aio_events = (uint64_t)DEEPEST * MOST_CORES,
                   .time_usec = 25 * SEC, .write_bytes = 8 * GIB};
}

static void add_points(Lab *lab, uint32_t cores) {
    uint32_t alignment = pool_alignment(lab->pools[0]), page = MAX(alignment, 4 * KIB), drives = 1;
    for (const char *c = lab->run.study.device.members; (c = strstr(c, ", ")); c++)
        drives++;
    FOR_EACH_DIRECTION(d) {
        lab_add(lab, (Point){d,
                             {MIB, MIN(4 * drives, DEEPEST), 1, true, true},
                             TEST_SEASTAR_BANDWIDTH,
                             .weight = 4});
        /* The kernel's generator has one request of 128 MiB in flight, which is split all the same.
         */
        lab_add(lab, (Point){d, {16 * MIB, 8, 1, true, true}, TEST_IOCOST_BANDWIDTH, .weight = 4});
        /* Drives that claim 512 bytes often penalise writes under 4 KiB. */
        lab_add(lab,
                (Point){d,
                        {d == DIRECTION_READ ? alignment : page, SEASTAR_DEPTH, cores, true, true},
                        TEST_SEASTAR_IOPS,
                        true,
                        2});
        lab_add(lab, (Point){d, {page, 64, 1, true, true}, TEST_IOCOST_SEQUENTIAL, .weight = 2});
        lab_add(lab, (Point){d, {page, 64, 1, true, true}, TEST_IOCOST_RANDOM, true, 2});
        for (uint32_t depth = 1; depth <= DEEPEST; depth *= 2)
            lab_add(lab, (Point){d, {page, depth, 1, true, true}, TEST_DEPTH, true});
    }
}

/* Requests that the kernel merged would inflate the IOPS, so they count as the device counted them.
 */
static int trial(Lab *lab, Point *point, Allowance allowance, Sample *ret, Error *error) {
    const Counters *counters = &lab->assignment->locations[0].counters;
    uint64_t before[DIRECTION_END], after[DIRECTION_END];
    bool counted = point->variant == TEST_IOCOST_SEQUENTIAL &&
                   counters_read_requests("/sys", counters, before) == 0;
    point->aio.block_size = (uint32_t)MIN(point->aio.block_size, lab->file_bytes);
    /* Large requests are split in any case, so a scarce budget may make them smaller. */
    while (point->direction == DIRECTION_WRITE &&
           point->aio.block_size > MAX(allowance.write_bytes, 2 * MIB))
        point->aio.block_size = (uint32_t)round_down(point->aio.block_size / 2, MIB);
    int r = lab_transfer(lab, point, allowance, ret, error);
    if (r == 0 && counted && counters_read_requests("/sys", counters, after) == 0 &&
        after[point->direction] > before[point->direction])
        ret->requests =
            MIN(ret->requests, (double)(after[point->direction] - before[point->direction]));
    return r;
}

static void tabulate_peaks(Lab *lab, double bandwidth[DIRECTION_END], double iops[DIRECTION_END]) {
    build_table(&lab->out, "Peaks", "direction", "definition");
    FOR_EACH(point, lab->points) {
        Direction d = point->direction;
        if (point->variant == TEST_DEPTH ||
            !lab_row(lab, point, direction_names[d], labels[point->variant], 0))
            continue;
        lab_figure(lab, "bandwidth", point, METRIC_BANDWIDTH);
        lab_figure(lab, "iops", point, METRIC_REQUESTS);
        build_note(&lab->out, PATH("%s requests, %u in flight", SIZE_TEXT(point->aio.block_size),
                                   point->aio.queue_depth * point->aio.threads));
        bandwidth[d] = MAX(bandwidth[d], point_figure(point, METRIC_BANDWIDTH).value);
        iops[d] = MAX(iops[d], point->scattered ? point_figure(point, METRIC_REQUESTS).value : 0);
    }
}

static void tabulate_depths(Lab *lab, uint64_t target_usec, uint32_t deepest[DIRECTION_END]) {
    build_table(&lab->out, "Small random requests against depth", "direction", "depth");
    FOR_EACH(point, lab->points) {
        uint32_t depth = point->aio.queue_depth;
        if (point->variant != TEST_DEPTH ||
            !lab_row(lab, point, direction_names[point->direction], PATH("%u", depth), depth))
            continue;
        lab_figure(lab, "iops", point, METRIC_REQUESTS);
        lab_figure(lab, "median", point, METRIC_MEDIAN);
        lab_figure(lab, "p99", point, METRIC_P99);
        if (point_figure(point, METRIC_P99).value <= (double)target_usec)
            deepest[point->direction] = depth;
    }
}

static int run(Lab *lab, Error *error) {
    uint32_t cores = MIN(lab->run.host.granted_cpus, MOST_CORES), deepest[DIRECTION_END] = {0};
    int r = lab_open_pool(lab, 0, 0, lab->plan.workload.engine,
                          (Aio){.queue_depth = DEEPEST, .threads = cores}, error);
    if (r < 0)
        return r;
    add_points(lab, cores);
    r = lab_rounds(lab, 5, trial, error);
    if (r < 0)
        return r;

    double bandwidth[DIRECTION_END] = {0}, iops[DIRECTION_END] = {0};
    uint64_t target_usec = study_number(lab->request, "p99");
    tabulate_peaks(lab, bandwidth, iops);
    tabulate_depths(lab, target_usec, deepest);
    ADVISE(lab, "%s",
           target_usec ? PATH("The deepest queue with a p99 within %s is",
                              FIGURE_TEXT(UNIT_MICROSECONDS, (double)target_usec))
                       : "Plan for at most");
    FOR_EACH_DIRECTION(d) {
        const char *limit = !target_usec ? PATH("%s or %.0f IOPS", RATE_TEXT(bandwidth[d]), iops[d])
                            : deepest[d] ? PATH("%u", deepest[d])
                                         : "none";
        ADVISE(lab, " %s for %ss%s", limit, direction_names[d],
               d == DIRECTION_READ ? ", and" : ".");
    }
    return 0;
}

const Kind limits_kind = {needs, run};
