/* One long transfer: each rank moves one buffer to or from one file, as ds_nvme_tune does. */
#include "base/numbers.h"
#include "base/units.h"
#include "daemon/worker/runner/scratch_files.h"
#include "daemon/worker/runner/workload.h"
#include "daemon/worker/strategies/sweep.h"
#include "daemon/worker/workloads/aio_limits.h"

#define DEFAULT_TIME_USEC (20 * SEC)
#define SUSTAINED_TIME_USEC (5 * MINUTE)
#define SUSTAINED_WRITE_BYTES (256 * GIB)
#define SUSTAINED_WRITE_USEC (2 * MINUTE)
#define GRID_BYTES_PER_USEC 100 /* The speed that a grid's default time allows for. */
#define CHECK_TRANSFER_BYTES (256 * MIB)

/* The fill, two transfers for the rate, and as much again for the search and the gain. */
enum { WRITE_PASSES = 6 };

#define FILL_TIME_SHARE 0.09
#define CHECK_FILL_TIME_SHARE 0.18 /* A check has no search to pay for. */
#define CPU_BOUND_SHARE 0.9

typedef struct Sum {
    double bytes, usec;
} Sum;

/* The transfers that give the rates, for each rank and each directory. */
typedef struct RateSums {
    Setting setting;
    Sum by_client[DIRECTION_END][MAX_CLIENTS];
    Sum by_directory[DIRECTION_END][MAX_PATHS];
    double usec, cpu_usec;
} RateSums;

typedef struct Transfer {
    Pool *pool;
    uint32_t ranks, directories;
    RateSums sums;
} Transfer;

/* Counts the settings that differ in effect, and the bytes that running each once would move. */
static int count_candidates(const JobSpec *job, uint64_t file_bytes, JobPlan *plan,
                            uint64_t *ret_bytes) {
    CLEANUP(space_clear) Space distinct = {0};
    FOR_EACH(setting, plan->candidates) {
        Aio *aio = LIST_APPEND(distinct);
        if (!aio)
            return -ENOMEM;
        *aio = aio_from_setting(*setting);
    }
    if (grid_size(&job->grid) == 0)
        space_drop_twins(&distinct, file_bytes, (Aio){0});
    plan->summary.candidates = (uint32_t)distinct.n;
    FOR_EACH(aio, distinct)
        *ret_bytes += screen_trial_bytes(*aio, file_bytes);
    return 0;
}

static int plan_transfer(const PlanInput *input, JobPlan *plan, Needs *ret, Error *error) {
    const JobSpec *job = input->job;
    int r = aio_limits_apply(input, plan, error);
    if (r < 0)
        return r;
    uint32_t clients = job->workload.ranks * (uint32_t)job->paths.n;
    Needs needs = {
        .file_bytes = round_down(job->workload.io_size, 256 * KIB),
        .files = clients,
        .buffers = clients,
        .passes = job->workload.write ? WRITE_PASSES : 1,
        .other_write_bytes = clients * MIB,
        .time_usec = DEFAULT_TIME_USEC,
        .write_bytes = DEFAULT_WRITE_BYTES * clients,
        .write_usec = SEC,
    };
    uint64_t grid_bytes = 0;
    if (count_candidates(job, needs.file_bytes, plan, &grid_bytes) < 0)
        return fail_memory(error);
    grid_bytes *= clients;

    if (job->type == JOB_TYPE_CHECK) {
        needs.file_bytes = MIN(needs.file_bytes, CHECK_TRANSFER_BYTES);
    } else if (job->workload.mode == MODE_SUSTAINED) {
        needs.time_usec = SUSTAINED_TIME_USEC;
        needs.write_bytes = MAX(needs.write_bytes, SUSTAINED_WRITE_BYTES);
        needs.write_usec = SUSTAINED_WRITE_USEC;
    } else if (job->exhaustive || grid_size(&job->grid) > 0) {
        uint64_t usec = 2 * DEFAULT_TIME_USEC + 2 * grid_bytes / GRID_BYTES_PER_USEC;
        needs.time_usec = MIN(roundup(usec, SEC), MAX_TIME_USEC);
        needs.write_bytes += roundup(grid_bytes + grid_bytes / 4, GIB);
    }
    *ret = needs;
    return 0;
}

static void sum_add(Sum *sum, Share share) {
    sum->bytes += (double)share.bytes;
    sum->usec += (double)share.usec;
}

static void add_to_rates(Transfer *transfer, const TrialRequest *request, const Sample *sample) {
    RateSums *sums = &transfer->sums;
    /* A pick that yields to another takes its transfers with it. */
    if (!setting_equal(request->setting, sums->setting))
        *sums = (RateSums){.setting = request->setting};

    uint64_t busiest_usec = 0;
    for (uint32_t directory = 0; directory < transfer->directories; directory++) {
        /* A directory's transfer ends with that of its slowest rank. */
        Share all = {0};
        for (uint32_t rank = 0; rank < transfer->ranks; rank++) {
            uint32_t client = directory * transfer->ranks + rank;
            Share share = pool_share(transfer->pool, client);
            sum_add(&sums->by_client[request->direction][client], share);
            all.bytes += share.bytes;
            all.usec = MAX(all.usec, share.usec);
            busiest_usec = MAX(busiest_usec, share.busiest_cpu_usec);
        }
        sum_add(&sums->by_directory[request->direction][directory], all);
    }
    sums->usec += (double)sample->usec;
    sums->cpu_usec += (double)busiest_usec;
}

static int run_trial(void *state, const TrialRequest *request, Sample *ret, Error *error) {
    Transfer *transfer = state;
    int r = runner_pool_trial(transfer->pool, PATTERN_SEQUENTIAL, 0, request, ret, error);
    if (r == 0 && request->phase == PHASE_RATE && ret->bytes > 0)
        add_to_rates(transfer, request, ret);
    return r;
}

static int open_transfer(Runner *runner, OpenWorkload *ret, Error *error) {
    const Workload *workload = &runner->job->workload;
    Transfer *transfer = calloc(1, sizeof *transfer);
    if (!transfer)
        return fail_memory(error);
    ret->work = (Work){.run = run_trial, .state = transfer};
    transfer->ranks = workload->ranks;
    transfer->directories = (uint32_t)runner->setup.n_directories;
    uint32_t clients = transfer->ranks * transfer->directories;
    runner->write_unit_bytes = clients * MIB;

    PoolSpec spec = {.engine = workload->engine,
                     .directory_fds = runner->setup.directory_fds,
                     .n_directories = transfer->directories,
                     .ranks = transfer->ranks,
                     .file_bytes = runner->plan->summary.transfer_bytes};
    aio_limits_depths(runner->plan, spec.depths);
    double share = runner->job->type == JOB_TYPE_CHECK ? CHECK_FILL_TIME_SHARE : FILL_TIME_SHARE;
    Filled filled;
    int r =
        runner_open_pool(runner, spec, runner->plan->bulk, share, &transfer->pool, &filled, error);
    if (r < 0)
        return r;
    FOR_EACH_DIRECTION(d)
        if (d == DIRECTION_READ ? workload->read : workload->write)
            ret->streams[ret->n_streams++] = (Stream){.name = direction_names[d],
                                                      .direction = d,
                                                      .bytes = filled.file_bytes * clients,
                                                      .first_speed = filled.speed};
    return aio_limits_check_alignment(runner->plan, pool_alignment(transfer->pool), error);
}

/* Turns the rate of all directories into one's part of it, and finds its slowest rank. */
static void narrow_rate(const Transfer *transfer, Direction direction, size_t directory,
                        Rate *rate) {
    if (rate->bytes_per_second == 0)
        return;
    if (transfer->directories > 1) {
        Sum sum = transfer->sums.by_directory[direction][directory];
        double share = sum.bytes / sum.usec * SEC / (double)rate->bytes_per_second;
        rate->bytes_per_second = (uint64_t)(share * (double)rate->bytes_per_second);
        rate->low = (uint64_t)(share * (double)rate->low);
        rate->high = (uint64_t)(share * (double)rate->high);
    }
    for (size_t rank = 0; transfer->ranks > 1 && rank < transfer->ranks; rank++) {
        Sum sum = transfer->sums.by_client[direction][directory * transfer->ranks + rank];
        uint64_t own = (uint64_t)(sum.bytes / sum.usec * SEC);
        rate->slowest_rank = rank == 0 ? own : MIN(rate->slowest_rank, own);
    }
}

static int conclude(Runner *runner, void *state, size_t directory, Recommendation *recommendation,
                    Error *error) {
    const Transfer *transfer = state;
    narrow_rate(transfer, DIRECTION_READ, directory, &recommendation->read);
    narrow_rate(transfer, DIRECTION_WRITE, directory, &recommendation->write);

    int r = 0;
    if (transfer->sums.cpu_usec > CPU_BOUND_SHARE * transfer->sums.usec)
        r = runner_warn(runner, error, "cpu_bound",
                        "a submitting thread was busy all the time, so the rates are bound by the "
                        "CPU and not by the device");
    if (r == 0 && !pool_is_locked(transfer->pool))
        r = runner_warn(runner, error, "unlocked",
                        "the buffers were not locked in memory, as the memlock limit is too low; "
                        "raise ulimit -l");
    uint32_t alignment = pool_alignment(transfer->pool);
    if (r == 0 && alignment > DEEPSPEED_ALIGNMENT && runner->job->workload.engine == ENGINE_LIBAIO)
        r = runner_warn(runner, error, "alignment",
                        "this device needs I/O aligned to %s, and DeepSpeed pads tensors only to 1 "
                        "KiB for each thread, so its swaps may fail with EINVAL",
                        SIZE_TEXT(alignment));
    return r;
}

const WorkloadOps transfer_workload = {
    .plan = plan_transfer, .open = open_transfer, .conclude = conclude, .close = free};
