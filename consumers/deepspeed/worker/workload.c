/* A DeepSpeed training job, or for a survey a usual one: samples of its step's files, moved as its
 * aio handles move them. */
#include "base/memory.h"
#include "base/units.h"
#include "consumers/deepspeed/step/needs.h"
#include "consumers/deepspeed/survey/usual.h"
#include "consumers/deepspeed/worker/step.h"
#include "consumers/deepspeed/worker/survey.h"
#include "consumers/transfer/worker/aio_limits.h"
#include "consumers/transfer/worker/trials.h"
#include "measure/runner/scratch_files.h"

/* What a grid's default budgets allow for each of its settings. */
#define GRID_SETTING_USEC SEC
#define GRID_SETTING_WRITE_BYTES (128 * MIB)

/* The scratch files do not depend on the job. The ranks share the first figure, within the other
 * two. */
#define ALL_SCRATCH_BYTES (512 * MIB)
#define MOST_SCRATCH_BYTES (256 * MIB)
#define LEAST_SCRATCH_BYTES (32 * MIB)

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
    return p->sector_bytes > DEEPSPEED_ALIGNMENT &&
           load_is_refused(p->loads.job, load_cache_get(&p->loads, aio), aio, p->sector_bytes);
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
        return fail_every_setting(p->loads.job, p->ranks, p->sector_bytes, error);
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

/* As aio_limits_depths(), with the config's present setting too. */
static uint64_t queue_depths(const JobPlan *plan, Aio present, uint32_t ret[MAX_THREADS]) {
    uint64_t sum = aio_limits_depths(plan, ret);
    for (uint32_t t = 0; t < present.threads; t++) {
        sum += less_by(present.queue_depth, ret[t]);
        ret[t] = MAX(ret[t], present.queue_depth);
    }
    return sum;
}

static uint64_t events_needed(const JobPlan *plan, Aio present, uint32_t ranks) {
    return queue_depths(plan, present, (uint32_t[MAX_THREADS]){0}) * HANDLES_MEASURED * ranks;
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

/* The config's present setting if the sweep can run it, and otherwise zeros. */
static Aio runnable_present(const PlanInput *input, const JobPlan *plan) {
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
    training_check_buffers(job, p->ranks, AIO_DEFAULTS, warnings);
    if (job->assumed_shape && p->sector_bytes > DEEPSPEED_ALIGNMENT)
        must_succeed(
            add_warning(warnings, "unknown_tensors",
                        "some models fail on sectors of %s even with 1 thread; give --model to "
                        "find out",
                        SIZE_TEXT(p->sector_bytes)));
}

static bool is_shortlisted(Setting setting) {
    Aio aio = aio_from_setting(setting);
    if (aio.block_size <= LEAST_SWAPPED_BYTES)
        return transfer_is_shortlisted(setting);
    /* Each larger block that the user allows keeps other tensors in memory, so each gets a try. */
    return aio.threads == 1 && (aio.queue_depth == 2 || aio.queue_depth == 8) &&
           !aio.single_submit && aio.overlap_events;
}

static int plan_training(const PlanInput *input, JobPlan *plan, Needs *ret, Error *error) {
    const JobSpec *job = input->job;
    bool is_survey = !training_is_set(&job->inputs.training);
    SCOPED(TrainingJob) usual = usual_job(MIXED_FILES_JOB, job->workload.ranks);
    const TrainingJob *training = is_survey ? &usual : &job->inputs.training;
    int r = workload_check(&job->workload, &job->inputs, error);
    if (r == 0)
        r = training_check_swaps(training, job->workload.ranks, error);
    if (r < 0)
        return r;
    AUTO_FREE Planner *p = must(calloc(1, sizeof *p));
    p->job = job;
    p->ranks = job->workload.ranks;
    p->sector_bytes = input->locations[0].device.sector_size;
    p->loads.job = training;
    p->loads.ranks = p->ranks;

    r = choose_candidates(p, plan, error);
    if (r == 0)
        r = aio_limits_apply(input, plan, error);
    if (r < 0)
        return r;
    fit_second_handle(p, plan_spare_aio_events(input->host), plan);
    if (!is_survey)
        warn_of_config(p, &plan->summary.warnings);

    *ret = aio_needs(job, scratch_bytes(p->ranks));
    ret->aio_events = events_needed(plan, (Aio){0}, p->ranks);
    if (is_survey && job->type == JOB_TYPE_SWEEP)
        survey_plan(p->ranks, ret);
    if (job->exhaustive || grid_size(&job->grid) > 0) {
        ret->time_usec += plan->candidates.n * GRID_SETTING_USEC;
        ret->write_bytes += plan->candidates.n * GRID_SETTING_WRITE_BYTES;
    } else if (job->type == JOB_TYPE_SWEEP) {
        plan->summary.candidates = aio_count_candidates(plan, is_shortlisted);
    }
    return 0;
}

static int open_files(Runner *runner, Training *training, Error *error) {
    HandlesSpec spec = {.scratch = training->scratch,
                        .ranks = training->ranks,
                        .scratch_bytes = runner->plan->summary.transfer_bytes,
                        .seed = random_next(&runner->random)};
    for (uint32_t rank = 0; rank < spec.ranks; rank++) {
        int r = runner_open_file(runner, 0, runner->plan->spread_bytes ?: spec.scratch_bytes,
                                 &training->scratch[rank], error);
        if (r < 0)
            return r;
    }
    int r = aio_limits_check_alignment(runner->plan, training->scratch[0].alignment, error);
    if (r < 0)
        return r;
    queue_depths(runner->plan, training->present, spec.depths);
    return handles_open(&spec, &training->handles, error);
}

static int fill_files(Runner *runner, Work work, Filled *ret, Error *error) {
    const Training *training = work.state;
    Fill fill = {.setting = runner->plan->bulk,
                 .file_bytes = runner->plan->summary.transfer_bytes,
                 .files = training->ranks,
                 .time_share = transfer_fill_time_share(runner->job)};
    int r = runner_fill(runner, work, &fill, ret, error);
    if (r < 0)
        return r;
    for (uint32_t rank = 0; rank < fill.files; rank++)
        if (fdatasync(training->scratch[rank].fd) < 0)
            return fail(error, errno, "cannot flush a scratch file: %s", strerror(errno));
    return 0;
}

/* The ways in which drives differ: they want many requests, few bytes in flight, or threads. */
static const Aio guesses[] = {
    {.block_size = 128 * KIB, .queue_depth = 128, .threads = 1, .single_submit = true},
    {.block_size = MIB, .queue_depth = 4, .threads = 1},
    {.block_size = MIB, .queue_depth = 32, .threads = 1},
    {.block_size = MIB, .queue_depth = 8, .threads = 4},
    {.block_size = 128 * KIB, .queue_depth = 32, .threads = 4, .single_submit = true},
};

static void defragment(void *state) {
    const Training *training = state;
    handles_defragment(training->handles);
}

static int open_training(Runner *runner, OpenWorkload *ret, Error *error) {
    Training *training = must(calloc(1, sizeof *training));
    ret->work = (Work){.run = training_trial, .state = training};
    training->runner = runner;
    training->workload = ret;
    ret->trial_bytes = training_trial_bytes;
    /* With none on the shortlist, a search considers them all. */
    if (aio_count_candidates(runner->plan, is_shortlisted) > 0)
        ret->shortlisted = is_shortlisted;
    aio_set_hints(guesses, LENGTH(guesses), ret);

    uint32_t ranks = runner->job->workload.ranks;
    training->ranks = ranks;
    training->random = (Random){random_next(&runner->random)};
    training->loads.job = &runner->job->inputs.training;
    if (!training_is_set(training->loads.job)) {
        training->usual = usual_job(MIXED_FILES_JOB, ranks);
        training->loads.job = &training->usual;
    }
    training->loads.ranks = ranks;
    training->present = runnable_present(&runner->setup.input, runner->plan);
    runner->write_unit_bytes = ranks * MIB;

    int r = open_files(runner, training, error);
    if (r < 0)
        return r;
    Filled filled;
    r = fill_files(runner, ret->work, &filled, error);
    if (r < 0)
        return r;
    /* The part beyond the fill must hold the longest write. */
    if (runner->plan->spread_bytes >= 2 * filled.file_bytes)
        training->spread_bytes = runner->plan->spread_bytes;
    training_list_streams(training, filled.speed, ret);
    ret->defragment = defragment;
    if (runner->job->type != JOB_TYPE_SWEEP)
        return 0;
    if (training_is_set(&training->usual))
        return survey_begin(training, error);
    step_reserve(training);
    return 0;
}

static int conclude(Runner *runner, void *state, size_t directory, Result *found, Error *error) {
    (void)directory;
    if (runner->job->type == JOB_TYPE_CHECK)
        return 0;
    Training *training = state;
    if (training_is_set(&training->usual))
        return survey_conclude(training, found, error);
    /* Only an open file tells what addresses the device takes, so the plan could not know. */
    const StepLoad *load = load_cache_get(&training->loads, aio_from_setting(found->setting));
    uint32_t needed = training->scratch[0].memory_alignment;
    if (load->memory_alignment < needed && !runner->job->inputs.training.assumed_shape)
        runner_warn(runner, "unaligned_buffers",
                    "the job is likely to fail on this device with every setting: DeepSpeed reads "
                    "some gradients to addresses that are multiples of only %ju bytes, and direct "
                    "I/O here needs %u; other ranks may divide the tensors evenly",
                    (uintmax_t)load->memory_alignment, needed);
    return step_predict(training, found, error);
}

static void close_training(void *state) {
    Training *training = state;
    handles_free(training->handles);
    TrainingJob_clear(&training->usual);
    free(training->timings.items);
    free(training);
}

const WorkloadOps deepspeed_workload = {
    .plan = plan_training, .open = open_training, .conclude = conclude, .close = close_training};
