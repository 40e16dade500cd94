#include "consumers/deepspeed/step/load.h"

#include <math.h>

#include "base/memory.h"
#include "base/units.h"

/* No device asks for more than this, so it stands for "aligned to anything". */
#define AMPLE_ALIGNMENT MIB

/* Adam's master weights and two moments, in fp32. */
enum { USUAL_STATE_BYTES_PER_PARAMETER = 12 };

typedef struct Tally {
    StepLoad *load;
    uint32_t threads;
    Direction last_direction;
} Tally;

static uint64_t alignment_of(uint64_t value) {
    uint64_t bits = value | AMPLE_ALIGNMENT;
    return UINT64_C(1) << __builtin_ctzll(bits);
}

static size_t class_of(uint64_t bytes) {
    double octaves = log2((double)bytes / (double)LEAST_SWAPPED_BYTES);
    return MIN((size_t)(octaves * CLASSES_PER_OCTAVE), (size_t)SIZE_CLASSES - 1);
}

static void tally_call(const SwapCall *call, void *userdata) {
    Tally *tally = userdata;
    StepLoad *load = tally->load;
    if (!call->direction)
        return;

    double bytes = (double)call->bytes * call->times;
    SizeClass *class = &load->classes[call->content][call->direction][class_of(call->bytes)];
    class->transfers += call->times;
    class->bytes += bytes;
    class->file_bytes = MAX(class->file_bytes, call->bytes);
    load->bytes[call->content][call->direction] += bytes;
    load->overlapped_bytes += (double)call->overlapped_bytes;
    load->largest_file_bytes = MAX(load->largest_file_bytes, call->bytes);

    if (call->direction == DIRECTION_WRITE && tally->last_direction != DIRECTION_WRITE)
        load->write_bursts++;
    tally->last_direction = call->direction;

    uint64_t slice_alignment = alignment_of(call->bytes / tally->threads);
    if (slice_alignment < load->slice_alignment) {
        load->slice_alignment = slice_alignment;
        load->odd_file_bytes = call->bytes;
    }
    load->memory_alignment = MIN(load->memory_alignment, alignment_of(call->buffer_offset));
}

void step_load(const TrainingJob *job, uint32_t ranks, Aio setting, StepLoad *ret) {
    *ret = (StepLoad){.slice_alignment = AMPLE_ALIGNMENT, .memory_alignment = AMPLE_ALIGNMENT};
    Tally tally = {.load = ret, .threads = setting.threads};
    step_visit_calls(job, ranks, setting, tally_call, &tally);
}

const StepLoad *load_cache_get(LoadCache *cache, Aio setting) {
    Aio key = {.block_size = (uint32_t)MAX(setting.block_size, LEAST_SWAPPED_BYTES),
               .threads = setting.threads};
    for (size_t i = 0; i < CACHED_LOADS; i++)
        if (aio_equal(cache->keys[i], key))
            return &cache->loads[i];
    size_t slot = cache->misses % CACHED_LOADS;
    cache->misses++;
    cache->keys[slot] = key;
    step_load(cache->job, cache->ranks, key, &cache->loads[slot]);
    return &cache->loads[slot];
}

double step_load_bytes(const StepLoad *load, Direction direction) {
    double bytes = 0;
    for (Content content = 0; content < CONTENT_END; content++)
        bytes += load->bytes[content][direction];
    return bytes;
}

bool step_is_refused(const TrainingJob *job, uint32_t ranks, Aio setting, uint32_t sector_bytes) {
    if (sector_bytes == 0)
        return false;
    if (setting.block_size % sector_bytes)
        return true;
    if (!training_is_set(job))
        return sector_bytes > DEEPSPEED_ALIGNMENT && setting.threads > 1;
    StepLoad load;
    step_load(job, ranks, setting, &load);
    return load.slice_alignment < sector_bytes;
}

int training_check_swaps(const TrainingJob *job, uint32_t ranks, Error *error) {
    StepLoad load;
    step_load(job, ranks, AIO_DEFAULTS, &load);
    if (load.largest_file_bytes > 0)
        return 0;
    uint64_t elements = training_partitions(job, ranks).elements;
    if (!job->optimizer.element_bytes && elements <= job->parameters.max_in_cpu)
        return fail(error, EINVAL,
                    "the job swaps nothing: a rank's %ju parameters all fit in "
                    "offload_param.max_in_cpu (%ju), and the optimizer is not offloaded to NVMe",
                    (uintmax_t)elements, (uintmax_t)job->parameters.max_in_cpu);
    return fail(error, EINVAL,
                "the job swaps nothing: DeepSpeed keeps a tensor in memory if a rank's share of "
                "it is under %s, and all of this model's are",
                SIZE_TEXT(LEAST_SWAPPED_BYTES));
}

uint64_t training_locked_bytes(const TrainingJob *job, uint32_t ranks) {
    const OptimizerOffload *optimizer = &job->optimizer;
    const ParameterOffload *parameters = &job->parameters;
    Partitions partitions = training_partitions(job, ranks);
    uint64_t parameter_elements = parameters->buffer_count * parameters->buffer_size;
    /* One more buffer collects a sub-group's new parameters for writing. */
    if (partitions.elements > parameters->max_in_cpu)
        parameter_elements += partitions.largest_sub_group;
    return optimizer->buffer_count * partitions.largest_sub_group * optimizer->element_bytes +
           parameter_elements * parameters->element_bytes;
}

/* A step writes each swapped tensor once. */
static uint64_t swapped_bytes(const TrainingJob *job, uint32_t ranks, Aio setting) {
    StepLoad load;
    step_load(job, ranks, setting, &load);
    return (uint64_t)step_load_bytes(&load, DIRECTION_WRITE);
}

uint64_t training_unswapped_bytes(const TrainingJob *job, uint32_t ranks, Aio setting) {
    Aio modest = setting;
    modest.block_size = LEAST_SWAPPED_BYTES;
    return less_by(swapped_bytes(job, ranks, modest), swapped_bytes(job, ranks, setting));
}

uint32_t training_buffers_needed(const TrainingJob *job, uint32_t ranks) {
    const OptimizerOffload *optimizer = &job->optimizer;
    if (!optimizer->element_bytes)
        return 0;
    /* The one being updated, the one being read ahead, and the one still being written. */
    uint32_t at_once = 1U + optimizer->pipeline_read + optimizer->pipeline_write;
    at_once = MIN(at_once, training_partitions(job, ranks).sub_groups);
    /* Each has its gradients in one more buffer. */
    return at_once * (optimizer->state_files + 1);
}

void training_check_buffers(const TrainingJob *job, uint32_t ranks, WarningList *warnings) {
    uint32_t needed = training_buffers_needed(job, ranks);
    if (job->optimizer.buffer_count < needed)
        must_succeed(add_warning(
            warnings, "few_buffers",
            "offload_optimizer has a buffer_count of %u, and with any setting this job needs %u",
            job->optimizer.buffer_count, needed));
    uint64_t largest = training_partitions(job, ranks).largest_tensor;
    if (job->parameters.element_bytes && job->parameters.buffer_size < largest)
        must_succeed(
            add_warning(warnings, "small_buffers",
                        "offload_param has a buffer_size of %ju, and with any setting this job "
                        "needs %ju, which is a rank's share of the largest tensor",
                        (uintmax_t)job->parameters.buffer_size, (uintmax_t)largest));
}

uint64_t training_checkpoint_bytes(const TrainingJob *job, uint32_t ranks) {
    uint64_t each = (uint64_t)job->optimizer.state_files * job->optimizer.element_bytes;
    if (each == 0)
        each = USUAL_STATE_BYTES_PER_PARAMETER;
    return training_partitions(job, ranks).elements * each;
}
