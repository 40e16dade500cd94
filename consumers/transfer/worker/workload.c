/* One long transfer: each rank moves one buffer to or from one file, as ds_nvme_tune does. */
#include <sys/resource.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/units.h"
#include "consumers/transfer/consumer.h"
#include "consumers/transfer/worker/aio_limits.h"
#include "consumers/transfer/worker/trials.h"
#include "measure/runner/scratch_files.h"
#include "measure/strategies/grid.h"

#define GRID_BYTES_PER_USEC 100 /* The speed that a grid's default time allows for. */
#define CHECK_TRANSFER_BYTES (256 * MIB)

enum { FEWEST_CHECK_PASSES = 3 };

#define CPU_BOUND_SHARE 0.9

/* The kernel's default. No transfer fits in it, so an ordinary user's buffers are never locked. */
#define USUAL_MEMLOCK_BYTES (8 * MIB)

typedef struct Sum {
    double bytes, usec;
} Sum;

/* The transfers that give the rates, for each rank and each directory. */
typedef struct RateSums {
    Setting setting;
    Sum by_client[DIRECTION_END][MAX_CLIENTS];
    Sum by_directory[DIRECTION_END][MAX_PATHS];
    double usec, cpu_usec;
    uint64_t transfer_bytes; /* For each rank. */
} RateSums;

typedef struct Transfer {
    const Workload *workload;
    Pool *pool;
    uint32_t ranks, directories;
    TransferShape shape;
    RateSums sums;
} Transfer;

/* DeepSpeed cuts a file into a slice for each thread, and aligns those to only 1 KiB. On a device
 * that needs more, several threads make it abort. The user's settings are measured all the same. */
static void drop_unsafe_threads(const PlanInput *input, SettingList *candidates) {
    uint32_t alignment = 0;
    for (size_t i = 0; i < input->job->paths.n; i++)
        alignment = MAX(alignment, input->locations[i].device.sector_size);
    if (alignment <= DEEPSPEED_ALIGNMENT || input->job->workload.engine != ENGINE_LIBAIO ||
        aio_settings_are_given(input->job))
        return;
    size_t kept = 0;
    FOR_EACH(setting, *candidates)
        if (aio_from_setting(*setting).threads == 1)
            candidates->items[kept++] = *setting;
    candidates->n = kept;
}

/* A grid gets the usual budgets, and what one trial of each of its settings takes. */
static void budget_grid(const SettingList *candidates, Needs *needs) {
    TransferShape shape = {.file_bytes = needs->file_bytes, .clients = needs->files};
    uint64_t bytes = 0;
    FOR_EACH(setting, *candidates)
        bytes += transfer_trial_bytes(shape, *setting, GRID_TRIAL_BYTES);
    uint64_t usec = 2 * needs->time_usec + 2 * bytes / GRID_BYTES_PER_USEC;
    needs->time_usec = MIN(roundup(usec, SEC), MAX_TIME_USEC);
    needs->write_bytes += roundup(bytes + bytes / 4, GIB);
}

/* A setting with a large window needs large files, and then gets fewer passes over them. */
static void size_for_check(const JobSpec *job, Needs *needs) {
    uint64_t least_bytes = transfer_least_file_bytes(job);
    needs->file_bytes = MIN(needs->file_bytes, MAX(CHECK_TRANSFER_BYTES, least_bytes));
    uint64_t passes = less_by(job->max_write_bytes, needs->other_write_bytes) /
                      MAX(least_bytes * needs->files, 1U);
    needs->passes = (uint32_t)MIN(needs->passes, MAX(passes, FEWEST_CHECK_PASSES));
}

static int plan_transfer(const PlanInput *input, JobPlan *plan, Needs *ret, Error *error) {
    const JobSpec *job = input->job;
    drop_unsafe_threads(input, &plan->candidates);
    int r = aio_limits_apply(input, plan, error);
    if (r < 0)
        return r;
    *ret = aio_needs(job, round_down(job->workload.io_size, 256 * KIB));
    if (job->type == JOB_TYPE_CHECK) {
        size_for_check(job, ret);
        plan->wanted_file_bytes = transfer_least_file_bytes(job);
    } else if (grid_size(&job->grid) > 0) {
        budget_grid(&plan->candidates, ret);
    } else if (job->exhaustive) {
        transfer_drop_twins(&plan->candidates, ret->file_bytes);
        budget_grid(&plan->candidates, ret);
    } else {
        plan->summary.candidates = aio_count_candidates(plan, transfer_is_shortlisted);
    }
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
    sums->transfer_bytes = MAX(sums->transfer_bytes, request->bytes / transfer->shape.clients);
    sums->usec += (double)sample->usec;
    sums->cpu_usec += (double)busiest_usec;
}

static int run_trial(void *state, const TrialRequest *request, Sample *ret, Error *error) {
    Transfer *transfer = state;
    int r = runner_pool_trial(transfer->pool, PATTERN_SEQUENTIAL, 0, request, ret, error);
    if (r < 0 || ret->bytes == 0)
        return r;
    ret->nominal_speed = transfer_nominal_speed(transfer->shape, transfer->workload, ret);
    if (request->phase == PHASE_RATE)
        add_to_rates(transfer, request, ret);
    else
        ret->speed = transfer_predicted_speed(transfer->shape, ret);
    return 0;
}

static uint64_t trial_bytes(void *state, size_t stream, Setting setting, double wanted_bytes) {
    (void)stream;
    const Transfer *transfer = state;
    return transfer_trial_bytes(transfer->shape, setting, wanted_bytes);
}

static double size_factor(void *state, Setting setting) {
    const Transfer *transfer = state;
    return transfer_size_factor(transfer->shape, transfer->workload, setting);
}

static void defragment(void *state) {
    const Transfer *transfer = state;
    pool_defragment(transfer->pool);
}

static int open_transfer(Runner *runner, OpenWorkload *ret, Error *error) {
    const Workload *workload = &runner->job->workload;
    Transfer *transfer = must(calloc(1, sizeof *transfer));
    ret->work = (Work){.run = run_trial, .state = transfer};
    transfer->workload = workload;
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
    double share = transfer_fill_time_share(runner->job);
    Filled filled;
    int r =
        runner_open_pool(runner, spec, runner->plan->bulk, share, &transfer->pool, &filled, error);
    if (r < 0)
        return r;
    transfer->shape = (TransferShape){.file_bytes = filled.file_bytes, .clients = clients};
    transfer_describe(transfer->shape, workload, filled.speed, ret);
    ret->trial_bytes = trial_bytes;
    ret->size_factor = size_factor;
    ret->defragment = defragment;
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

static bool memlock_was_lowered(void) {
    struct rlimit limit;
    return getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && limit.rlim_cur < USUAL_MEMLOCK_BYTES;
}

static void warn_of_measurement(Runner *runner, const Transfer *transfer) {
    uint64_t planned_bytes = runner->plan->summary.transfer_bytes;
    if (transfer->sums.transfer_bytes < planned_bytes)
        runner_warn(runner, "shrunk_for_time",
                    "transfers were cut from %s to %s to fit the budgets; raise --time or "
                    "--max-write for whole ones",
                    SIZE_TEXT(planned_bytes), SIZE_TEXT(transfer->sums.transfer_bytes));
    if (transfer->sums.cpu_usec > CPU_BOUND_SHARE * transfer->sums.usec)
        runner_warn(runner, "cpu_bound",
                    "a submitting thread was busy all the time, so the rates are bound by the "
                    "CPU and not by the device");
    if (!pool_is_locked(transfer->pool) && memlock_was_lowered())
        runner_warn(runner, "unlocked",
                    "the buffers were not locked in memory, and the memlock limit is below the "
                    "kernel's default; raise ulimit -l");
}

static void warn_of_setting(Runner *runner, size_t directory, Aio aio) {
    if (runner->job->workload.engine != ENGINE_LIBAIO)
        return;
    uint32_t alignment = runner->setup.input.locations[directory].device.sector_size;
    if (alignment > DEEPSPEED_ALIGNMENT && aio.threads > 1)
        runner_warn(runner, "alignment",
                    "this device needs I/O aligned to %s, and DeepSpeed aligns each thread's "
                    "slice only to 1 KiB, so with %u threads it may abort; use 1 thread",
                    SIZE_TEXT(alignment), aio.threads);
    if (aio.block_size > AIO_DEFAULTS.block_size)
        runner_warn(runner, "large_block",
                    "DeepSpeed never swaps out a tensor that is smaller than a block, so a "
                    "block of %s keeps more tensors in memory, gradients on the GPU among "
                    "them; check that the job still fits",
                    SIZE_TEXT(aio.block_size));
}

static int conclude(Runner *runner, void *state, size_t directory, Result *result, Error *error) {
    (void)error;
    const Transfer *transfer = state;
    narrow_rate(transfer, DIRECTION_READ, directory, &result->read);
    narrow_rate(transfer, DIRECTION_WRITE, directory, &result->write);
    runner->cost.transfer_bytes = transfer->sums.transfer_bytes;
    warn_of_measurement(runner, transfer);
    warn_of_setting(runner, directory, aio_from_setting(result->setting));
    return 0;
}

static void check_sectors(const Location *location, Findings *findings) {
    if (location->device.sector_size <= DEEPSPEED_ALIGNMENT)
        return;
    findings_add(
        findings, SEVERITY_PROBLEM, "alignment",
        PATH("tunectl sweep %s  # it picks 1 thread on such a drive", QUOTED(location->path)),
        "%s has sectors of %s, and DeepSpeed pads tensors only to 1 KiB for each thread, so "
        "its swaps may fail with EINVAL; use 1 thread. Formatting the drive with 512-byte "
        "sectors also helps, but erases it",
        location->device.name, SIZE_TEXT(location->device.sector_size));
}

extern const struct BenchOps transfer_comparison;

const WorkloadOps transfer_workload = {
    .plan = plan_transfer,
    .open = open_transfer,
    .conclude = conclude,
    .close = free,
    .diagnose = check_sectors,
    .comparison = &transfer_comparison,
};
