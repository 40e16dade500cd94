/* A DeepSpeed training job: samples of its step's files, moved as its aio handles move them. */
#include "base/memory.h"
#include "base/units.h"
#include "consumers/deepspeed/worker/plan.h"
#include "consumers/deepspeed/worker/step.h"
#include "consumers/transfer/worker/aio_limits.h"
#include "consumers/transfer/worker/trials.h"
#include "measure/runner/scratch_files.h"

static int open_files(Runner *runner, Training *training, Error *error) {
    HandlesSpec spec = {.scratch = training->scratch,
                        .ranks = training->sampler.ranks,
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
    deepspeed_plan_depths(runner->plan, training->present, spec.depths);
    return handles_open(&spec, &training->sampler.handles, error);
}

static int fill_files(Runner *runner, Work work, Filled *ret, Error *error) {
    const Training *training = work.state;
    Fill fill = {.setting = runner->plan->bulk,
                 .file_bytes = runner->plan->summary.transfer_bytes,
                 .files = training->sampler.ranks,
                 .time_share = transfer_fill_time_share(runner->job)};
    int r = runner_fill(runner, work, &fill, ret, error);
    if (r < 0)
        return r;
    for (uint32_t rank = 0; rank < fill.files; rank++)
        if (fdatasync(training->scratch[rank].fd) < 0)
            return fail(error, errno, "cannot flush a scratch file: %s", strerror(errno));
    return 0;
}

static void list_streams(Training *training, double first_speed, OpenWorkload *ret) {
    static const char *const names[] = {"read", "write", "overlapped"};
    const StepLoad *load = load_cache_get(&training->loads, AIO_DEFAULTS);
    const double bytes[] = {
        [STREAM_READS] = step_load_bytes(load, DIRECTION_READ) - load->overlapped_bytes,
        [STREAM_WRITES] = step_load_bytes(load, DIRECTION_WRITE) - load->overlapped_bytes,
        [STREAM_OVERLAPPED] = load->overlapped_bytes};
    for (JobStream stream = 0; stream < STREAM_END && bytes[stream] > 0; stream++) {
        double all_ranks = MIN(bytes[stream] * training->sampler.ranks, (double)(INT64_MAX / 4));
        training->stream_bytes[stream] = (uint64_t)all_ranks;
        ret->streams[ret->n_streams++] = (Stream){.name = names[stream],
                                                  .direction = stream_direction(stream),
                                                  .bytes = training->stream_bytes[stream],
                                                  .first_speed = first_speed};
    }
}

/* The ways in which drives differ: they want many requests, few bytes in flight, or threads. */
static const Aio guesses[] = {
    {.block_size = 128 * KIB,
     .queue_depth = 128,
     .threads = 1,
     .single_submit = true,
     .overlap_events = true},
    {.block_size = MIB, .queue_depth = 4, .threads = 1, .overlap_events = true},
    {.block_size = MIB, .queue_depth = 32, .threads = 1, .overlap_events = true},
    {.block_size = MIB, .queue_depth = 8, .threads = 4, .overlap_events = true},
    {.block_size = 128 * KIB,
     .queue_depth = 32,
     .threads = 4,
     .single_submit = true,
     .overlap_events = true},
};

static void defragment(void *state) {
    const Training *training = state;
    handles_defragment(training->sampler.handles);
}

static int open_training(Runner *runner, OpenWorkload *ret, Error *error) {
    Training *training = must(calloc(1, sizeof *training));
    ret->work = (Work){.run = training_trial, .state = training};
    training->workload = ret;
    ret->trial_bytes = training_trial_bytes;
    ret->window_bytes = transfer_window_bytes;
    if (deepspeed_count_shortlisted(runner->plan) > 0)
        ret->shortlisted = deepspeed_is_shortlisted;
    for (size_t i = 0; i < LENGTH(guesses); i++)
        ret->guesses[i] = setting_from_aio(guesses[i]);

    uint32_t ranks = runner->job->workload.ranks;
    training->sampler = (Sampler){.ranks = ranks, .random = {random_next(&runner->random)}};
    training->loads.job = &runner->job->inputs.training;
    training->loads.ranks = ranks;
    training->present = deepspeed_plan_present(&runner->setup.input, runner->plan);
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
        training->sampler.spread_bytes = runner->plan->spread_bytes;
    list_streams(training, filled.speed, ret);
    ret->defragment = defragment;
    ret->reserved_usec = step_reserved_usec(runner, training);
    ret->reserved_write_bytes = step_reserved_write_bytes(runner, training);
    return 0;
}

/* Only an open file tells what addresses the device takes, so the plan could not know. */
static int warn_of_addresses(Runner *runner, Training *training, Aio pick, Error *error) {
    uint64_t has = load_cache_get(&training->loads, pick)->memory_alignment;
    uint32_t needs = training->scratch[0].memory_alignment;
    if (has >= needs || runner->job->inputs.training.assumed_shape)
        return 0;
    return runner_warn(
        runner, error, "unaligned_buffers",
        "the job is likely to fail on this device with every setting: DeepSpeed "
        "reads some gradients to addresses that are multiples of only %ju bytes, and "
        "direct I/O here needs %u; other ranks may divide the tensors evenly",
        (uintmax_t)has, needs);
}

static int conclude(Runner *runner, void *state, size_t directory, Result *found, Error *error) {
    (void)directory;
    if (runner->job->type == JOB_TYPE_CHECK)
        return 0;
    int r = warn_of_addresses(runner, state, aio_from_setting(found->setting), error);
    if (r < 0)
        return r;
    return step_predict(runner, state, found, error);
}

static void close_training(void *state) {
    Training *training = state;
    handles_free(training->sampler.handles);
    free(training);
}

const WorkloadOps deepspeed_workload = {
    .plan = deepspeed_plan, .open = open_training, .conclude = conclude, .close = close_training};
