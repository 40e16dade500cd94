#include "consumers/deepspeed/step/load.h"

#include <math.h>

#include "base/units.h"

/* No device asks for more than this, so it stands for "aligned to anything". */
#define AMPLE_ALIGNMENT MIB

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
    load->overlapped_bytes += (double)call->overlapped_bytes * call->times;
    load->largest_file_bytes = MAX(load->largest_file_bytes, call->bytes);

    if (call->direction == DIRECTION_WRITE && tally->last_direction != DIRECTION_WRITE)
        load->write_bursts++;
    tally->last_direction = call->direction;

    uint64_t slice_alignment = alignment_of(call->bytes / tally->threads);
    if (call->direction == DIRECTION_WRITE && tally->threads > 1 && slice_alignment < PAGE_BYTES)
        load->unaligned_bytes += bytes;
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
    if (training_is_recorded(job))
        ret->write_bursts = job->recorded.write_bursts;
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
    FOR_EACH_CONTENT(content)
    bytes += load->bytes[content][direction];
    return bytes;
}

bool load_is_refused(const TrainingJob *job, const StepLoad *load, Aio setting,
                     uint32_t sector_bytes) {
    if (sector_bytes == 0)
        return false;
    if (setting.block_size % sector_bytes)
        return true;
    if (sector_bytes <= DEEPSPEED_ALIGNMENT)
        return false;
    /* The real tensors are unknown, and one thread is the safest for any. */
    if (!training_is_set(job) || job->assumed_shape)
        return setting.threads > 1;
    /* The recorded sizes hide how much of each file is padding for the config's threads. */
    if (training_is_recorded(job) && setting.threads % MAX(job->present.threads, 1U))
        return true;
    return load->slice_alignment < sector_bytes;
}

bool step_is_refused(const TrainingJob *job, uint32_t ranks, Aio setting, uint32_t sector_bytes) {
    if (setting.threads == 0)
        return false;
    StepLoad load;
    step_load(job, ranks, setting, &load);
    return load_is_refused(job, &load, setting, sector_bytes);
}

int fail_every_setting(const TrainingJob *job, uint32_t ranks, uint32_t sector_bytes,
                       Error *error) {
    StepLoad load;
    step_load(job, ranks, AIO_DEFAULTS, &load);
    if (load.slice_alignment >= sector_bytes || job->assumed_shape)
        return fail(error, ENOTSUP,
                    "the job would fail with each of these settings: its threads' slices would not "
                    "be whole sectors of %s; use 1 thread",
                    SIZE_TEXT(sector_bytes));
    return fail(error, ENOTSUP,
                "the job fails on this device with every setting: DeepSpeed pads its files only to "
                "1 KiB for each thread, so it would move one of %ju bytes, which is not whole "
                "sectors of %s; use a drive with 512-byte sectors, or other ranks",
                (uintmax_t)load.odd_file_bytes, SIZE_TEXT(sector_bytes));
}

int training_check_swaps(const TrainingJob *job, uint32_t ranks, Error *error) {
    StepLoad load;
    step_load(job, ranks, AIO_DEFAULTS, &load);
    if (load.largest_file_bytes > 0)
        return 0;
    uint64_t elements = training_trained_parameters(job) / ranks / job->nodes;
    if (!job->optimizer.element_bytes && elements > 0 && elements <= job->parameters.max_in_cpu)
        return fail(error, EINVAL,
                    "the job swaps nothing: a rank's %ju trained parameters all fit in "
                    "offload_param.max_in_cpu (%ju), and the optimizer is not offloaded to NVMe",
                    (uintmax_t)elements, (uintmax_t)job->parameters.max_in_cpu);
    return fail(error, EINVAL,
                "the job swaps nothing: DeepSpeed keeps a tensor in memory if a rank's share of "
                "it is under %s, and all that this job offloads are",
                SIZE_TEXT(LEAST_SWAPPED_BYTES));
}
