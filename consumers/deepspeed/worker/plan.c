#include "consumers/deepspeed/worker/plan.h"

#include "base/memory.h"
#include "base/units.h"
#include "consumers/deepspeed/step/load.h"
#include "consumers/transfer/worker/aio_limits.h"

#define DEFAULT_TIME_USEC (20 * SEC)

/* What a grid's default budgets allow for each of its settings. */
#define GRID_SETTING_USEC SEC
#define GRID_SETTING_WRITE_BYTES (128 * MIB)

/* The scratch files do not depend on the job. The ranks share the first figure, within the other
 * two. */
#define ALL_SCRATCH_BYTES (512 * MIB)
#define MOST_SCRATCH_BYTES (256 * MIB)
#define LEAST_SCRATCH_BYTES (32 * MIB)

/* The fill, and enough for the samples to go over the files several times. */
enum { WRITE_PASSES = 6 };

/* Of all ranks together. No drive gains from more. */
enum { MOST_REQUESTS = 4096 };

/* Settings of 1 to 16 threads with R requests in flight need queues of 3 R in all, and each rank
 * has two handles. */
enum { EVENTS_PER_REQUEST = 6, HANDLES_MEASURED = 2 };

typedef struct Planner {
    const JobSpec *job;
    uint32_t ranks, sector_bytes;
    LoadCache loads;
} Planner;

static uint64_t scratch_bytes(uint32_t ranks) {
    uint64_t share = round_down(ALL_SCRATCH_BYTES / ranks, MIB);
    return MIN(MAX(share, LEAST_SCRATCH_BYTES), MOST_SCRATCH_BYTES);
}

static bool is_refused(Planner *p, Aio aio) {
    if (p->sector_bytes <= DEEPSPEED_ALIGNMENT)
        return false;
    /* The real tensors are unknown, and one thread is the safest for any. */
    if (p->job->inputs.training.assumed_shape)
        return aio.threads > 1;
    return load_cache_get(&p->loads, aio)->slice_alignment < p->sector_bytes;
}

/* A large block may keep a whole stream of a small job in memory, which leaves nothing to time. */
static bool keeps_every_stream(Planner *p, Aio aio) {
    bool overlaps = load_cache_get(&p->loads, AIO_DEFAULTS)->overlapped_bytes > 0;
    const StepLoad *load = load_cache_get(&p->loads, aio);
    return load->largest_file_bytes > 0 && overlaps == (load->overlapped_bytes > 0);
}

/* A depth that even the job's largest file cannot fill is the same as half that depth. */
static bool is_worth_trying(Planner *p, Aio aio) {
    uint64_t largest = load_cache_get(&p->loads, aio)->largest_file_bytes;
    uint64_t window = aio_window_bytes(aio);
    if (aio_equal(aio, AIO_DEFAULTS))
        return true;
    if (aio.queue_depth == 1 && (aio.single_submit || !aio.overlap_events))
        return false;
    if (aio.queue_depth > 1 && window / 2 >= largest)
        return false;
    /* A sample needs two windows, for the steady rate. */
    return 2 * window <= scratch_bytes(p->ranks) &&
           (uint64_t)aio.threads * aio.queue_depth * p->ranks <= MOST_REQUESTS;
}

static int fail_refused(Planner *p, Error *error) {
    const StepLoad *load = load_cache_get(&p->loads, AIO_DEFAULTS);
    if (load->slice_alignment >= p->sector_bytes || p->job->inputs.training.assumed_shape)
        return fail(error, ENOTSUP,
                    "the job would fail with each of these settings: its threads' slices would not "
                    "be whole sectors of %s; use 1 thread",
                    SIZE_TEXT(p->sector_bytes));
    return fail(error, ENOTSUP,
                "the job fails on this device with every setting: DeepSpeed pads its files only to "
                "1 KiB for each thread, so it would move one of %ju bytes, which is not whole "
                "sectors of %s; use a drive with 512-byte sectors, or other ranks",
                (uintmax_t)load->odd_file_bytes, SIZE_TEXT(p->sector_bytes));
}

static int choose_candidates(Planner *p, JobPlan *plan, Error *error) {
    const JobSpec *job = p->job;
    uint64_t max_block = job->inputs.training.max_block_size ?: LEAST_SWAPPED_BYTES;
    size_t kept = 0, refused = 0;
    FOR_EACH(setting, plan->candidates) {
        Aio aio = aio_from_setting(*setting);
        if (aio.block_size > max_block || !keeps_every_stream(p, aio))
            continue;
        if (is_refused(p, aio))
            refused++;
        else if (aio_settings_are_given(job) || is_worth_trying(p, aio))
            plan->candidates.items[kept++] = *setting;
    }
    plan->candidates.n = kept;
    plan->defaults_fit = !is_refused(p, AIO_DEFAULTS);
    if (kept == 0 && refused > 0)
        return fail_refused(p, error);
    if (kept == 0)
        return fail(error, ENOTSUP,
                    "every block size is above %s, which keeps tensors in memory; --max-block "
                    "allows that",
                    SIZE_TEXT(max_block));
    if (refused > 0)
        must_succeed(add_warning(
            &plan->summary.warnings, "alignment",
            "%zu settings were left out, as their threads would cut a file within a sector "
            "of %s, and DeepSpeed would abort",
            refused, SIZE_TEXT(p->sector_bytes)));
    return 0;
}

uint64_t deepspeed_plan_depths(const JobPlan *plan, Aio present, uint32_t ret[MAX_THREADS]) {
    uint64_t sum = aio_limits_depths(plan, ret);
    for (uint32_t t = 0; t < present.threads; t++) {
        sum += less_by(present.queue_depth, ret[t]);
        ret[t] = MAX(ret[t], present.queue_depth);
    }
    return sum;
}

static uint64_t events_needed(const JobPlan *plan, Aio present, uint32_t ranks) {
    return deepspeed_plan_depths(plan, present, (uint32_t[MAX_THREADS]){0}) * HANDLES_MEASURED *
           ranks;
}

/* aio_limits_apply() allows for one handle a rank. */
static void fit_second_handle(const Planner *p, uint64_t spare, JobPlan *plan) {
    if (events_needed(plan, (Aio){0}, p->ranks) <= spare)
        return;
    uint64_t most_requests = spare / EVENTS_PER_REQUEST / p->ranks;
    size_t kept = 0;
    FOR_EACH(setting, plan->candidates) {
        Aio aio = aio_from_setting(*setting);
        if (kept == 0 || (uint64_t)aio.threads * aio.queue_depth <= most_requests)
            plan->candidates.items[kept++] = *setting;
    }
    plan->candidates.n = kept;
}

Aio deepspeed_plan_present(const PlanInput *input, const JobPlan *plan) {
    const TrainingJob *training = &input->job->inputs.training;
    uint32_t ranks = input->job->workload.ranks;
    Aio present = training->present;
    if (!present.threads ||
        step_is_refused(training, ranks, present, input->locations[0].device.sector_size) ||
        events_needed(plan, present, ranks) > plan_spare_aio_events(input->host))
        return (Aio){0};
    return present;
}

/* What stops the job as its config is now. A sweep is of use all the same. */
static void warn_of_config(const Planner *p, WarningList *warnings) {
    const TrainingJob *job = &p->job->inputs.training;
    if (job->present.threads && !job->assumed_shape &&
        step_is_refused(job, p->ranks, job->present, p->sector_bytes))
        must_succeed(
            add_warning(warnings, "present_fails",
                        "the job aborts on this device with the config's present setting (%s), "
                        "whose requests are not whole sectors of %s",
                        AIO_TEXT(job->present), SIZE_TEXT(p->sector_bytes)));
    uint32_t buffers = training_buffers_needed(job, p->ranks);
    if (job->optimizer.buffer_count < buffers)
        must_succeed(
            add_warning(warnings, "few_buffers",
                        "the job fails with every setting until offload_optimizer.buffer_count is "
                        "%u or more; it is %u",
                        buffers, job->optimizer.buffer_count));
    uint64_t largest = training_partitions(job, p->ranks).largest_tensor;
    if (job->parameters.element_bytes && job->parameters.buffer_size < largest)
        must_succeed(
            add_warning(warnings, "small_buffers",
                        "the job fails with every setting until offload_param.buffer_size is %ju "
                        "or more, which is a rank's share of the largest tensor; it is %ju",
                        (uintmax_t)largest, (uintmax_t)job->parameters.buffer_size));
    if (job->assumed_shape && p->sector_bytes > DEEPSPEED_ALIGNMENT)
        must_succeed(
            add_warning(warnings, "unknown_tensors",
                        "some models fail on sectors of %s even with 1 thread; give --model to "
                        "find out",
                        SIZE_TEXT(p->sector_bytes)));
}

bool deepspeed_is_shortlisted(Setting setting) {
    Aio aio = aio_from_setting(setting);
    if (aio.block_size <= LEAST_SWAPPED_BYTES)
        return transfer_is_shortlisted(setting);
    /* Each larger block that the user allows keeps other tensors in memory, so each gets a try. */
    return aio.threads == 1 && (aio.queue_depth == 2 || aio.queue_depth == 8) &&
           !aio.single_submit && aio.overlap_events;
}

uint32_t deepspeed_count_shortlisted(const JobPlan *plan) {
    uint32_t count = 0;
    FOR_EACH(setting, plan->candidates)
        count += deepspeed_is_shortlisted(*setting);
    return count;
}

static Needs needs_of(const Planner *p, const JobPlan *plan) {
    const JobSpec *job = p->job;
    Needs needs = {
        .file_bytes = scratch_bytes(p->ranks),
        .files = p->ranks,
        .buffers = p->ranks,
        .aio_events = events_needed(plan, (Aio){0}, p->ranks),
        .spreads_writes = job->type == JOB_TYPE_CHECK ? job->cliff.cliff_bytes > 0
                                                      : job->workload.mode == MODE_SUSTAINED,
        .passes = WRITE_PASSES,
        .other_write_bytes = p->ranks * MIB,
        .time_usec = DEFAULT_TIME_USEC,
        .write_bytes = DEFAULT_WRITE_BYTES * p->ranks,
        .write_usec = SEC,
    };
    if (job->type == JOB_TYPE_CHECK)
        return needs;
    if (job->workload.mode == MODE_SUSTAINED) {
        needs.time_usec = SUSTAINED_TIME_USEC;
        needs.write_bytes = MAX(needs.write_bytes, SUSTAINED_WRITE_BYTES);
        needs.write_usec = SUSTAINED_WRITE_USEC;
    } else if (job->exhaustive || grid_size(&job->grid) > 0) {
        needs.time_usec += plan->candidates.n * GRID_SETTING_USEC;
        needs.write_bytes += plan->candidates.n * GRID_SETTING_WRITE_BYTES;
    }
    return needs;
}

int deepspeed_plan(const PlanInput *input, JobPlan *plan, Needs *ret, Error *error) {
    const JobSpec *job = input->job;
    int r = workload_check(&job->workload, &job->inputs, error);
    if (r == 0)
        r = training_check_swaps(&job->inputs.training, job->workload.ranks, error);
    if (r < 0)
        return r;
    AUTO_FREE Planner *p = must(calloc(1, sizeof *p));
    p->job = job;
    p->ranks = job->workload.ranks;
    p->sector_bytes = input->locations[0].device.sector_size;
    p->loads.job = &job->inputs.training;
    p->loads.ranks = p->ranks;

    r = choose_candidates(p, plan, error);
    if (r == 0)
        r = aio_limits_apply(input, plan, error);
    if (r < 0)
        return r;
    fit_second_handle(p, plan_spare_aio_events(input->host), plan);
    warn_of_config(p, &plan->summary.warnings);
    if (job->type == JOB_TYPE_SWEEP && !job->exhaustive && grid_size(&job->grid) == 0)
        plan->summary.candidates = deepspeed_count_shortlisted(plan);
    *ret = needs_of(p, plan);
    return 0;
}
