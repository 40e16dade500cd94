#include "consumers/transfer/worker/aio_limits.h"

#include "base/memory.h"
#include "consumers/transfer/consumer.h"

#define DEFAULT_TIME_USEC (20 * SEC)

/* The fill, two passes for the rate, and as much again for the search and the gain. */
enum { WRITE_PASSES = 6 };

/* With many ranks the deepest corner of the search's range never fits, and is never missed. */
#define UNMISSED_SHARE 0.2

/* Some drives are slow with few requests, whatever their size, and others with very many. */
static const Aio bulk_setting = {.block_size = 256 * KIB,
                                 .queue_depth = 32,
                                 .threads = 4,
                                 .single_submit = true,
                                 .overlap_events = true};

typedef struct Ceiling {
    uint32_t threads;
    uint64_t requests; /* In flight for one rank. */
    uint64_t events;   /* As DeepSpeed would take them, for all ranks. */
} Ceiling;

static const Ceiling no_ceiling = {.threads = MAX_THREADS,
                                   .requests = (uint64_t)MAX_QUEUE_DEPTH * MAX_THREADS,
                                   .events = UINT64_MAX};

static uint32_t count_clients(const JobSpec *job) {
    return MAX(job->workload.ranks * (uint32_t)job->paths.n, 1U);
}

static void deepen(uint32_t depths[MAX_THREADS], Aio aio) {
    for (uint32_t t = 0; t < aio.threads; t++)
        depths[t] = MAX(depths[t], aio.queue_depth);
}

uint64_t aio_limits_depths(const JobPlan *plan, uint32_t ret[MAX_THREADS]) {
    memset(ret, 0, MAX_THREADS * sizeof *ret);
    FOR_EACH(setting, plan->candidates)
        deepen(ret, aio_from_setting(*setting));
    deepen(ret, aio_from_setting(plan->bulk));
    if (plan->defaults_fit)
        deepen(ret, AIO_DEFAULTS);
    uint64_t sum = 0;
    for (size_t t = 0; t < MAX_THREADS; t++)
        sum += ret[t];
    return sum;
}

static uint64_t events_to_measure(const JobSpec *job, const JobPlan *plan) {
    return aio_limits_depths(plan, (uint32_t[MAX_THREADS]){0}) * count_clients(job);
}

static void keep_within(const JobSpec *job, Ceiling ceiling, JobPlan *plan) {
    size_t kept = 0;
    FOR_EACH(setting, plan->candidates) {
        Aio aio = aio_from_setting(*setting);
        if (aio.threads <= ceiling.threads &&
            (uint64_t)aio.threads * aio.queue_depth <= ceiling.requests &&
            aio_events(aio, count_clients(job)) <= ceiling.events)
            plan->candidates.items[kept++] = *setting;
    }
    plan->candidates.n = kept;
    plan->defaults_fit &= AIO_DEFAULTS.queue_depth <= ceiling.requests;

    /* The threads stay a power of two, so that they share a MiB evenly. */
    Aio bulk = aio_from_setting(plan->bulk);
    while (bulk.threads > 1 && bulk.threads > MIN(ceiling.threads, ceiling.requests))
        bulk.threads /= 2;
    bulk.queue_depth = (uint32_t)MIN(bulk.queue_depth, ceiling.requests / MAX(bulk.threads, 1));
    plan->bulk = setting_from_aio(bulk);
}

/* More threads than granted cores can look good in a short trial, and be throttled later. */
static void fit_cpus(const PlanInput *input, JobPlan *plan) {
    const Host *host = input->host;
    if (host->granted_cpus >= host->cpus || aio_settings_are_given(input->job))
        return;
    size_t before = plan->candidates.n;
    Ceiling ceiling = no_ceiling;
    ceiling.threads = MAX(host->granted_cpus / count_clients(input->job), 1);
    keep_within(input->job, ceiling, plan);
    if (plan->candidates.n < before)
        must_succeed(add_warning(
            &plan->summary.warnings, "few_cpus",
            "only %u of the host's %u cores were granted, so no more than %u thread%s tried",
            host->granted_cpus, host->cpus, ceiling.threads,
            ceiling.threads == 1 ? " was" : "s were"));
}

static int fit_aio_events(const PlanInput *input, JobPlan *plan, Error *error) {
    const JobSpec *job = input->job;
    const Host *host = input->host;
    if (job->workload.engine != ENGINE_LIBAIO || host->aio_max_nr == 0)
        return 0;
    size_t before = plan->candidates.n;
    uint64_t spare = plan_spare_aio_events(host);
    Ceiling ceiling = no_ceiling;
    ceiling.events = host->aio_max_nr;
    keep_within(job, ceiling, plan);
    while (ceiling.requests > 1 && events_to_measure(job, plan) > spare) {
        ceiling.requests /= 2;
        keep_within(job, ceiling, plan);
    }
    if (plan->candidates.n == 0 || events_to_measure(job, plan) > spare)
        return fail(error, ENOTSUP,
                    "no setting fits: %ju of the host's %ju aio events are in use; raise "
                    "fs.aio-max-nr with sysctl",
                    (uintmax_t)host->aio_nr, (uintmax_t)host->aio_max_nr);

    size_t dropped = before - plan->candidates.n;
    bool is_missed =
        (double)dropped >= UNMISSED_SHARE * (double)before || aio_settings_are_given(job);
    if (dropped > 0 && is_missed)
        must_succeed(add_warning(
            &plan->summary.warnings, "aio_limit",
            "%zu of %zu settings were left out, as %ju of the host's %ju aio events are "
            "in use; raise fs.aio-max-nr to try them",
            dropped, before, (uintmax_t)host->aio_nr, (uintmax_t)host->aio_max_nr));
    return 0;
}

int aio_limits_check_alignment(const JobPlan *plan, uint32_t alignment, Error *error) {
    FOR_EACH(setting, plan->candidates) {
        uint32_t block_size = aio_from_setting(*setting).block_size;
        if (alignment && block_size % alignment)
            return fail(error, ENOTSUP,
                        "a block size of %u bytes does not suit this device: the minimum is %u, "
                        "and each must be a multiple of that",
                        block_size, alignment);
    }
    return 0;
}

int aio_limits_apply(const PlanInput *input, JobPlan *plan, Error *error) {
    for (size_t i = 0; i < input->job->paths.n; i++) {
        int r = aio_limits_check_alignment(plan, input->locations[i].device.sector_size, error);
        if (r < 0)
            return r;
    }
    plan->bulk = setting_from_aio(bulk_setting);
    fit_cpus(input, plan);
    return fit_aio_events(input, plan, error);
}

uint32_t aio_count_candidates(const JobPlan *plan, bool (*counts)(Setting setting)) {
    uint32_t n = 0;
    FOR_EACH(setting, plan->candidates)
        n += counts(*setting);
    return n;
}

Needs aio_needs(const JobSpec *job, uint64_t file_bytes) {
    uint32_t clients = count_clients(job);
    bool sustained = job->type != JOB_TYPE_CHECK && job->workload.mode == MODE_SUSTAINED;
    return (Needs){
        .file_bytes = file_bytes,
        .files = clients,
        .buffers = clients,
        .spreads_writes = job->workload.write && (sustained || job->cliff.cliff_bytes > 0),
        .passes = job->workload.write ? WRITE_PASSES : 1,
        .other_write_bytes = clients * MIB,
        .time_usec = sustained ? SUSTAINED_TIME_USEC : DEFAULT_TIME_USEC,
        .write_bytes = MAX(DEFAULT_WRITE_BYTES * clients, sustained ? SUSTAINED_WRITE_BYTES : 0),
        .write_usec = sustained ? SUSTAINED_WRITE_USEC : SEC,
    };
}

static double window_bytes(Setting setting) {
    return (double)aio_window_bytes(aio_from_setting(setting));
}

void aio_set_hints(const Aio *guesses, size_t n, OpenWorkload *ret) {
    ret->window_bytes = window_bytes;
    for (size_t i = 0; i < n; i++) {
        Aio guess = guesses[i];
        guess.overlap_events = true;
        ret->guesses[i] = setting_from_aio(guess);
    }
}
