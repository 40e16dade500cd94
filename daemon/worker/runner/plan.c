#include "daemon/worker/runner/plan.h"

#include "base/units.h"

#define DEFAULT_TIME_USEC (20 * SEC)
#define SUSTAINED_TIME_USEC (5 * MINUTE)
#define SUSTAINED_WRITE_BYTES (256 * GIB)
#define SUSTAINED_WRITE_USEC (2 * MINUTE)
#define GRID_BYTES_PER_USEC 100 /* The speed that a grid's default time allows for. */
#define WORKER_OVERHEAD_BYTES (32 * MIB)
#define LEAST_SHRUNK_BYTES (16 * MIB) /* A smaller file would measure caches. */

typedef struct Planner {
    const SweepRequest *request;
    const Location *locations;
    const Host *host;
    PlanLimits limits;
    Plan *plan;
    SweepSpec *spec;
    Error *error;
} Planner;

void blueprint_clear(Blueprint *blueprint) {
    Plan_clear(&blueprint->plan);
    space_clear(&blueprint->spec.space);
}

int plan_check_alignment(const Space *space, uint32_t alignment, Error *error) {
    FOR_EACH(setting, *space)
        if (alignment && setting->block_size % alignment)
            return fail(error, ENOTSUP,
                        "a block size of %u bytes does not suit this device: the minimum is %u, "
                        "and each must be a multiple of that",
                        setting->block_size, alignment);
    return 0;
}

/* Shrinks each client's transfer to `most` bytes, unless that is too little to be of use. */
static int shrink(Planner *p, uint64_t most, uint64_t least, const char *code, const char *what,
                  const char *remedy) {
    uint64_t *bytes = &p->spec->transfer_bytes;
    most = round_down(most, MIB);
    if (*bytes <= most)
        return 0;
    if (most < least)
        return fail(p->error, ENOTSUP, "needs at least %s for each rank, and %s allows %s; %s",
                    SIZE_TEXT(MIN(least, *bytes)), what, SIZE_TEXT(most), remedy);
    int r = add_warning(&p->plan->warnings, code,
                        "transfers were cut from %s to %s to fit %s; for whole ones, %s",
                        SIZE_TEXT(*bytes), SIZE_TEXT(most), what, remedy);
    *bytes = most;
    return r;
}

static int fit_space(Planner *p, uint32_t files_each) {
    size_t n = p->request->paths.n;
    for (const Location *location = p->locations; location < p->locations + n; location++) {
        uint64_t files = 0, reserve = location->total_bytes / 100 * p->limits.reserve_percent + MIB;
        for (size_t i = 0; i < n; i++)
            files += streq(p->locations[i].device.id, location->device.id) ? files_each : 0;
        Error what;
        error_format(&what,
                     "the free space (%s, of which the filesystem's last %u%% is never used)",
                     SIZE_TEXT(location->free_bytes), p->limits.reserve_percent);
        int r = shrink(p, less_by(location->free_bytes, reserve) / MAX(files, 1),
                       LEAST_SHRUNK_BYTES, "shrunk_for_space", what.message, "free some space");
        if (r < 0)
            return r;
    }
    return 0;
}

static int fit_memory(Planner *p, uint32_t buffers, uint64_t other_bytes) {
    uint64_t memory =
        less_by(p->host->granted_memory_bytes / 4 * 3, WORKER_OVERHEAD_BYTES + other_bytes);
    if (buffers == 0)
        return memory > 0 ? 0
                          : fail(p->error, ENOTSUP, "needs %s of memory, and %s is available",
                                 SIZE_TEXT(other_bytes), SIZE_TEXT(p->host->granted_memory_bytes));
    return shrink(p, memory / buffers, LEAST_SHRUNK_BYTES, "shrunk_for_memory",
                  "the available memory", "free some memory or raise the limit");
}

static int fit_space_and_memory(Planner *p) {
    int r = fit_space(p, p->plan->workload.ranks);
    return r < 0 ? r : fit_memory(p, p->spec->clients, 0);
}

static void find_depths(const SweepSpec *spec, uint32_t depths[MAX_THREADS]) {
    memset(depths, 0, MAX_THREADS * sizeof *depths);
    for (size_t i = 0; i < spec->space.n + 2; i++) {
        Aio s = i < spec->space.n                          ? spec->space.items[i]
                : i == spec->space.n && spec->defaults_run ? DEEPSPEED_DEFAULTS
                                                           : spec->bulk;
        for (uint32_t t = 0; t < s.threads; t++)
            depths[t] = MAX(depths[t], s.queue_depth);
    }
}

static uint64_t events_to_measure(const SweepSpec *spec) {
    uint32_t depths[MAX_THREADS];
    uint64_t events = 0;
    find_depths(spec, depths);
    for (size_t t = 0; t < MAX_THREADS; t++)
        events += depths[t];
    return events * spec->clients;
}

/* Keeps the settings within these bounds, and returns how many it dropped. */
static size_t keep_within(Planner *p, uint32_t threads, uint64_t requests, uint64_t events) {
    SweepSpec *spec = p->spec;
    size_t before = spec->space.n, kept = 0;
    FOR_EACH(s, spec->space)
        if (s->threads <= threads && (uint64_t)s->threads * s->queue_depth <= requests &&
            aio_events(*s, spec->clients) <= events)
            spec->space.items[kept++] = *s;
    spec->space.n = kept;
    spec->bulk.threads = (uint32_t)MIN(spec->bulk.threads, MIN(threads >= 4   ? 4
                                                               : threads >= 2 ? 2
                                                                              : 1,
                                                               requests));
    spec->bulk.queue_depth =
        (uint32_t)MIN(spec->bulk.queue_depth, requests / MAX(spec->bulk.threads, 1));
    spec->defaults_run &= DEEPSPEED_DEFAULTS.queue_depth <= requests;
    return before - kept;
}

/* More threads than granted cores can look good in a short trial, and be throttled in a long one.
 */
static int fit_cpus(Planner *p) {
    if (p->host->granted_cpus >= p->host->cpus || p->spec->approach == APPROACH_GRID)
        return 0;
    uint32_t threads = MAX(p->host->granted_cpus / p->spec->clients, 1);
    if (keep_within(p, threads, UINT32_MAX, UINT64_MAX) == 0)
        return 0;
    return add_warning(
        &p->plan->warnings, "few_cpus",
        "only %u of the host's %u cores were granted, so no more than %u thread%s tried",
        p->host->granted_cpus, p->host->cpus, threads, threads == 1 ? " was" : "s were");
}

static int fit_aio(Planner *p) {
    const Host *host = p->host;
    if (p->plan->workload.engine != ENGINE_LIBAIO || host->aio_max_nr == 0)
        return 0;
    size_t all = p->spec->space.n,
           dropped = keep_within(p, MAX_THREADS, UINT32_MAX, host->aio_max_nr);
    /* Half of what is free stays free for everyone else. */
    uint64_t spare = less_by(host->aio_max_nr, host->aio_nr) / 2;
    for (uint64_t requests = (uint64_t)MAX_QUEUE_DEPTH * MAX_THREADS;
         requests > 0 && events_to_measure(p->spec) > spare; requests /= 2)
        dropped += keep_within(p, MAX_THREADS, requests, UINT64_MAX);

    if (p->spec->space.n == 0 || events_to_measure(p->spec) > spare)
        return fail(p->error, ENOTSUP,
                    "no setting fits: %ju of the host's %ju aio events are in use; raise "
                    "fs.aio-max-nr with sysctl",
                    (uintmax_t)host->aio_nr, (uintmax_t)host->aio_max_nr);
    /* With many ranks the deepest corner of the range never fits, and is never missed. */
    if (dropped == 0 || (dropped < all / 5 && p->spec->approach != APPROACH_GRID))
        return 0;
    return add_warning(&p->plan->warnings, "aio_limit",
                       "%zu of %zu settings were left out, as %ju of the host's %ju aio events are "
                       "in use; raise fs.aio-max-nr to try them",
                       dropped, all, (uintmax_t)host->aio_nr, (uintmax_t)host->aio_max_nr);
}

static int count_candidates(Planner *p, uint64_t *ret_screen_bytes) {
    Space distinct = {calloc(MAX(p->spec->space.n, 1U), sizeof(Aio)), p->spec->space.n};
    if (!distinct.items)
        return -ENOMEM;
    memcpy(distinct.items, p->spec->space.items, distinct.n * sizeof(Aio));
    if (p->spec->approach != APPROACH_GRID)
        space_drop_twins(&distinct, p->spec->transfer_bytes, (Aio){0});
    p->plan->candidates = (uint32_t)distinct.n;
    FOR_EACH(setting, distinct)
        *ret_screen_bytes +=
            screen_trial_bytes(*setting, p->spec->transfer_bytes) * p->spec->clients;
    space_clear(&distinct);
    return 0;
}

static int set_budgets(Planner *p) {
    SweepSpec *spec = p->spec;
    uint64_t screen_bytes = 0;
    int r = count_candidates(p, &screen_bytes);
    if (r < 0)
        return r;
    spec->time_usec = DEFAULT_TIME_USEC;
    spec->max_write_bytes = DEFAULT_WRITE_BYTES * spec->clients;
    spec->write_usec = SEC;
    if (spec->approach == APPROACH_SUSTAINED) {
        spec->time_usec = SUSTAINED_TIME_USEC;
        spec->max_write_bytes = MAX(spec->max_write_bytes, SUSTAINED_WRITE_BYTES);
        spec->write_usec = SUSTAINED_WRITE_USEC;
    } else if (spec->approach != APPROACH_SEARCH) {
        spec->time_usec =
            MIN(roundup(2 * DEFAULT_TIME_USEC + 2 * screen_bytes / GRID_BYTES_PER_USEC, SEC),
                MAX_TIME_USEC);
        spec->max_write_bytes += roundup(screen_bytes + screen_bytes / 4, GIB);
    }

    if (p->request->time_usec)
        spec->time_usec = p->request->time_usec;
    if (p->request->max_write_bytes) {
        spec->max_write_bytes = p->request->max_write_bytes;
        spec->write_usec = 0;
    }
    spec->write_cap_bytes = p->limits.write_cap_bytes ? p->limits.write_cap_bytes : UINT64_MAX;
    spec->max_write_bytes = MIN(spec->max_write_bytes, spec->write_cap_bytes);

    /* The fill, two transfers for the rate, and as much again for the search and the gain. */
    uint64_t transfers = spec->measures[DIRECTION_WRITE] ? 6 : 1;
    uint64_t each = less_by(spec->max_write_bytes / spec->clients, MIB) / transfers;
    return shrink(p, each, MIB, "shrunk_for_writes", "the write budget", "raise --max-write");
}

int plan_sweep(const SweepRequest *request, const Location *locations, const Host *host,
               PlanLimits limits, Blueprint *ret, Error *error) {
    CLEANUP(blueprint_clear) Blueprint blueprint = {0};
    Plan *plan = &blueprint.plan;
    SweepSpec *spec = &blueprint.spec;
    Planner planner = {request, locations, host, limits, plan, spec, error};
    int r = sweep_request_workload(request, &plan->workload, error);
    if (r < 0)
        return r;

    bool has_grid = grid_size(&request->grid) > 0;
    *spec = (SweepSpec){
        .approach = has_grid                                ? APPROACH_GRID
                    : request->exhaustive                   ? APPROACH_EXHAUSTIVE
                    : plan->workload.mode == MODE_SUSTAINED ? APPROACH_SUSTAINED
                                                            : APPROACH_SEARCH,
        .bulk = {.block_size = MIB, .queue_depth = 8, .threads = 4, .overlap_events = true},
        .defaults_run = true,
        .measures =
            {[DIRECTION_READ] = plan->workload.read, [DIRECTION_WRITE] = plan->workload.write},
        .clients = plan->workload.ranks * (uint32_t)request->paths.n,
        .transfer_bytes = round_down(plan->workload.io_size, 256 * KIB),
    };
    r = has_grid ? space_from_grid(&request->grid, &spec->space) : space_standard(&spec->space);
    for (size_t i = 0; r == 0 && i < request->paths.n; i++)
        r = plan_check_alignment(&spec->space, locations[i].device.sector_size, error);

    int (*const steps[])(Planner *) = {fit_space_and_memory, fit_cpus, fit_aio, set_budgets};
    for (size_t i = 0; r == 0 && i < LENGTH(steps); i++)
        r = steps[i](&planner);
    if (r < 0)
        return r == -ENOMEM ? fail_memory(error) : r;

    find_depths(spec, blueprint.depths);
    plan->time_usec = spec->time_usec;
    plan->transfer_bytes = spec->transfer_bytes;
    plan->space_bytes = spec->transfer_bytes * plan->workload.ranks;
    plan->memory_bytes = spec->transfer_bytes * spec->clients + WORKER_OVERHEAD_BYTES;
    plan->max_write_bytes =
        plan->workload.write ? spec->max_write_bytes : (spec->transfer_bytes + MIB) * spec->clients;
    plan->write_usec = plan->workload.write ? spec->write_usec : 0;
    *ret = blueprint;
    blueprint = (Blueprint){0};
    return 0;
}

int plan_study(const SweepRequest *request, Needs needs, const Location *locations,
               const Host *host, PlanLimits limits, Plan *ret, Error *error) {
    SweepSpec spec = {.transfer_bytes = round_down(needs.file_bytes, MIB)};
    SCOPED(Plan) plan = {.workload = workload_from_options(&request->workload),
                         .time_usec = request->time_usec ?: needs.time_usec,
                         .max_write_bytes = request->max_write_bytes ?: needs.write_bytes};
    Planner planner = {request, locations, host, limits, &plan, &spec, error};
    uint32_t files_each = needs.files / (uint32_t)request->paths.n,
             buffers = needs.in_memory ? needs.files : 0;
    if (host->aio_max_nr && needs.aio_events > less_by(host->aio_max_nr, host->aio_nr) / 2)
        return fail(error, ENOTSUP,
                    "it needs %ju aio events, and %ju of the host's %ju are in use; raise "
                    "fs.aio-max-nr with sysctl",
                    (uintmax_t)needs.aio_events, (uintmax_t)host->aio_nr,
                    (uintmax_t)host->aio_max_nr);

    uint64_t for_fill = needs.read_only
                            ? less_by(plan.max_write_bytes, needs.write_bytes - needs.file_bytes)
                            : plan.max_write_bytes / 4;
    int r = fit_space(&planner, files_each);
    if (r == 0)
        r = fit_memory(&planner, buffers, needs.other_memory_bytes);
    if (r == 0)
        r = shrink(&planner, for_fill / needs.files, MIB, "shrunk_for_writes", "the write budget",
                   "raise --max-write");
    if (r < 0)
        return r == -ENOMEM ? fail_memory(error) : r;
    plan.transfer_bytes = spec.transfer_bytes;
    plan.space_bytes = spec.transfer_bytes * files_each;
    plan.memory_bytes =
        spec.transfer_bytes * buffers + needs.other_memory_bytes + WORKER_OVERHEAD_BYTES;
    *ret = plan;
    plan = (Plan){0};
    return 0;
}
