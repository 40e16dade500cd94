/* The sweep as a workload: joins the pure search to real scratch files. */
#include "base/text.h"
#include "base/units.h"
#include "daemon/device/host.h"
#include "daemon/worker/engines/pool.h"
#include "daemon/worker/engines/scratch.h"
#include "daemon/worker/runner/plan.h"
#include "daemon/worker/runner/traffic.h"
#include "daemon/worker/worker.h"

#define VERIFY_TOLERANCE 0.85
#define CPU_BOUND_SHARE 0.9

/* The sum of the transfers that give the rates. */
typedef struct Sum {
    double bytes, usec;
} Sum;

typedef struct RateSums {
    Aio aio;
    Sum by_client[DIRECTION_END][MAX_CLIENTS], by_location[DIRECTION_END][MAX_PATHS];
    double usec, cpu_usec;
} RateSums;

typedef struct Sweeper {
    const Assignment *assignment;
    const Order *order;
    Report *report; /* Holds the trials that have not been sent yet. */
    Host host;
    Blueprint blueprint;
    Pool *pool;
    Traffic traffic[MAX_PATHS];
    Error trouble; /* Why the sweep cannot go on. */
    RateSums sums;
} Sweeper;

static void sweeper_free(Sweeper *sweeper) {
    pool_free(sweeper->pool);
    blueprint_clear(&sweeper->blueprint);
    free(sweeper);
}
DEFINE_CLEANUP(Sweeper *, sweeper_free)

static uint64_t bench_now(void *userdata) {
    return now_usec() - ((Sweeper *)userdata)->assignment->start_usec;
}

static void bench_progress(void *userdata, const Progress *progress) {
    Sweeper *sweeper = userdata;
    worker_progress(sweeper->assignment, sweeper->report, progress, &sweeper->trouble);
}

static int bench_flush(void *userdata, Error *error) {
    return pool_flush(((Sweeper *)userdata)->pool, error);
}

static void sum_add(Sum *sum, Share share) {
    sum->bytes += (double)share.bytes;
    sum->usec += (double)share.usec;
}

/* The bytes of all of a directory's ranks in the last trial, and the longest of their times. */
static Share share_of_location(const Sweeper *sweeper, uint32_t location) {
    uint32_t ranks = sweeper->blueprint.plan.workload.ranks;
    Share all = {0};
    for (uint32_t client = location * ranks; client < (location + 1) * ranks; client++) {
        Share share = pool_share(sweeper->pool, client);
        all = (Share){all.bytes + share.bytes, MAX(all.usec, share.usec), 0};
    }
    return all;
}

static void tally_rate(Sweeper *sweeper, const Trial *trial) {
    RateSums *sums = &sweeper->sums;
    /* A pick that yields to the defaults takes its transfers with it. */
    if (!aio_equal(trial->aio, sums->aio))
        *sums = (RateSums){.aio = trial->aio};

    size_t locations = sweeper->assignment->n;
    uint64_t busiest_usec = 0;
    for (uint32_t location = 0; location < locations; location++)
        sum_add(&sums->by_location[trial->direction][location],
                share_of_location(sweeper, location));
    for (uint32_t client = 0; client < locations * sweeper->blueprint.plan.workload.ranks;
         client++) {
        Share share = pool_share(sweeper->pool, client);
        sum_add(&sums->by_client[trial->direction][client], share);
        busiest_usec = MAX(busiest_usec, share.busiest_cpu_usec);
    }
    sums->usec += (double)trial->duration_usec;
    sums->cpu_usec += (double)busiest_usec;
}

static int bench_run(void *userdata, Trial *trial, uint64_t deadline_usec, Error *error) {
    Sweeper *sweeper = userdata;
    uint64_t start_usec = sweeper->assignment->start_usec;
    if (sweeper->trouble.message[0])
        return fail(error, ECANCELED, "%s", sweeper->trouble.message);
    int r = pool_run(sweeper->pool, trial, PATTERN_SEQUENTIAL, start_usec + deadline_usec, error);
    if (r < 0)
        return r;
    trial->start_usec -= start_usec;
    for (uint32_t location = 0; location < sweeper->assignment->n; location++)
        traffic_count_own(sweeper->traffic, sweeper->assignment->n, location, trial->direction,
                          share_of_location(sweeper, location).bytes);
    if (trial->phase == PHASE_RATE && trial->bytes > 0)
        tally_rate(sweeper, trial);
    Trial *kept = LIST_APPEND(sweeper->report->trials);
    if (!kept)
        return fail_memory(error);
    *kept = *trial;

    if (sweeper->order->unattended &&
        traffic_is_busy(&sweeper->traffic[0], sweeper->order->idle_bytes_per_second, now_usec())) {
        sweeper->report->failure = FAILURE_GAVE_WAY;
        return fail(error, EBUSY, "gave way to other I/O on the device");
    }
    return 0;
}

static int set_up(Sweeper *sweeper, Error *error) {
    const Assignment *assignment = sweeper->assignment;
    const Order *order = sweeper->order;
    Blueprint *blueprint = &sweeper->blueprint;
    SweepSpec *spec = &blueprint->spec;
    host_read("", &sweeper->host);
    int r =
        plan_sweep(&order->request, assignment->locations, &sweeper->host,
                   (PlanLimits){order->reserve_percent, order->write_cap_bytes}, blueprint, error);
    if (r < 0)
        return r;
    spec->standing = order->standing;
    if (order_is_check(order))
        spec_make_verification(spec, spec->space.items[0]);
    else if (space_find(&spec->space, order->known.aio) != NOWHERE)
        spec_make_verification(spec, order->known.aio);
    /* The probes count against the budget too. */
    spec->max_write_bytes -= spec->clients * SCRATCH_PROBE_BYTES;
    spec->seed = worker_seed();

    PoolSpec pool = {.engine = blueprint->plan.workload.engine,
                     .directory_fds = assignment->fds,
                     .n_directories = (uint32_t)assignment->n,
                     .ranks = blueprint->plan.workload.ranks,
                     .file_bytes = spec->transfer_bytes,
                     .seed = ~spec->seed};
    memcpy(pool.depths, blueprint->depths, sizeof pool.depths);
    r = pool_open(&pool, &sweeper->pool, error);
    if (r < 0)
        return r;
    for (size_t i = 0; i < assignment->n; i++)
        traffic_start(&sweeper->traffic[i], "/sys", &assignment->locations[i].counters, now_usec());
    return plan_check_alignment(&spec->space, pool_alignment(sweeper->pool), error);
}

/* One directory's part of the total rate. */
static Rate rate_of_location(const Sweeper *sweeper, Rate total, Direction direction,
                             size_t location) {
    uint32_t ranks = sweeper->blueprint.plan.workload.ranks;
    if (total.bytes_per_second == 0)
        return total;
    Sum sum = sweeper->sums.by_location[direction][location];
    double share = sweeper->assignment->n > 1
                       ? sum.bytes / sum.usec * SEC / (double)total.bytes_per_second
                       : 1;
    Rate rate = {(uint64_t)(share * (double)total.bytes_per_second),
                 (uint64_t)(share * (double)total.low), (uint64_t)(share * (double)total.high), 0};
    for (size_t client = location * ranks; ranks > 1 && client < (location + 1) * ranks; client++) {
        sum = sweeper->sums.by_client[direction][client];
        uint64_t own = (uint64_t)(sum.bytes / sum.usec * SEC);
        rate.slowest_rank = rate.slowest_rank ? MIN(rate.slowest_rank, own) : own;
    }
    return rate;
}

static int gather_warnings(const Sweeper *sweeper, const Outcome *outcome, size_t location,
                           WarningList *warnings) {
    int r = traffic_warn(&sweeper->traffic[location], sweeper->order->idle_bytes_per_second,
                         now_usec(), warnings);
    const WarningList *lists[] = {&sweeper->blueprint.plan.warnings, &outcome->warnings};
    for (size_t i = 0; i < LENGTH(lists); i++)
        for (size_t j = 0; r == 0 && j < lists[i]->n; j++)
            r = add_warning(warnings, lists[i]->items[j].code, "%s", lists[i]->items[j].message);
    if (r == 0 && sweeper->sums.cpu_usec > CPU_BOUND_SHARE * sweeper->sums.usec)
        r = add_warning(warnings, "cpu_bound",
                        "a submitting thread was busy all the time, so the rates are bound by the "
                        "CPU and not by the device");
    if (r == 0 && !pool_is_locked(sweeper->pool))
        r = add_warning(warnings, "unlocked",
                        "the buffers were not locked in memory, as the memlock limit is too low; "
                        "raise ulimit -l");
    if (r == 0 && pool_alignment(sweeper->pool) > KIB &&
        sweeper->blueprint.plan.workload.engine == ENGINE_LIBAIO)
        r = add_warning(warnings, "alignment",
                        "this device needs I/O aligned to %s, and DeepSpeed pads tensors only to 1 "
                        "KiB for each thread, so its swaps may fail with EINVAL",
                        SIZE_TEXT(pool_alignment(sweeper->pool)));
    return r;
}

static int add_run(Sweeper *sweeper, const Outcome *outcome, size_t location) {
    const Assignment *assignment = sweeper->assignment;
    bool verified = sweeper->blueprint.spec.approach == APPROACH_VERIFY;
    Run *run = LIST_APPEND(sweeper->report->runs);
    if (!run)
        return -ENOMEM;
    *run = (Run){
        .host = sweeper->host,
        .cost = outcome->cost,
        .recommendation =
            {
                .status = STATUS_FRESH,
                .source = verified ? SOURCE_VERIFIED : SOURCE_MEASURED,
                .measured_at = unix_time(),
                .device = assignment->locations[location].device,
                .workload = sweeper->blueprint.plan.workload,
                .aio = outcome->aio,
                .read = rate_of_location(sweeper, outcome->rates[DIRECTION_READ], DIRECTION_READ,
                                         location),
                .write = rate_of_location(sweeper, outcome->rates[DIRECTION_WRITE], DIRECTION_WRITE,
                                          location),
                .gain_over_default =
                    verified ? sweeper->order->known.gain_over_default : outcome->gain,
                .sustained = outcome->sustained,
            },
    };
    Recommendation *recommendation = &run->recommendation;
    TEXT_SET(recommendation->kernel, sweeper->host.kernel);
    if (assignment->n > 1) {
        recommendation->together = (Together){.read = outcome->rates[DIRECTION_READ],
                                              .write = outcome->rates[DIRECTION_WRITE]};
        for (size_t i = 0; i < assignment->n; i++)
            if (string_list_add(&recommendation->together.devices,
                                assignment->locations[i].device.id) < 0)
                return -ENOMEM;
    }
    int r = schema_copy(&Explanation_schema, &outcome->explanation, &run->explanation);
    return r < 0 ? r : gather_warnings(sweeper, outcome, location, &recommendation->warnings);
}

/* A device that is much faster than the known one is as unlike it as one that is slower. */
static bool rates_agree(Rate here, Rate known) {
    double ratio = (double)here.bytes_per_second / (double)MAX(known.bytes_per_second, 1);
    return known.bytes_per_second == 0 ||
           (ratio >= VERIFY_TOLERANCE && ratio <= 1 / VERIFY_TOLERANCE);
}

int sweep_work(const Assignment *assignment, Report *report, Error *error) {
    CLEANUP(sweeper_freep) Sweeper *sweeper = calloc(1, sizeof *sweeper);
    if (!sweeper)
        return fail_memory(error);
    sweeper->assignment = assignment;
    sweeper->order = assignment->order;
    sweeper->report = report;

    CLEANUP(outcome_clear) Outcome outcome = {0};
    Bench bench = {bench_run, bench_flush, bench_now, bench_progress, sweeper};
    int r = set_up(sweeper, error);
    if (r == 0)
        r = tune_sweep(&sweeper->blueprint.spec, &bench, &outcome, error);
    if (r < 0)
        return r;

    const Recommendation *known = &sweeper->order->known;
    if (sweeper->blueprint.spec.approach == APPROACH_VERIFY &&
        !(rates_agree(outcome.rates[DIRECTION_READ], known->read) &&
          rates_agree(outcome.rates[DIRECTION_WRITE], known->write))) {
        report->failure = FAILURE_UNLIKE;
        return fail(error, EDOM,
                    "its rates are not those of run %ju, on a device of the same model",
                    (uintmax_t)known->run);
    }
    for (size_t i = 0; i < assignment->n; i++)
        if (add_run(sweeper, &outcome, i) < 0)
            return fail_memory(error);
    return 0;
}
