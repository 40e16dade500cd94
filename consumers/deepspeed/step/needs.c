#include "consumers/deepspeed/step/needs.h"

#include "base/files.h"
#include "base/memory.h"
#include "consumers/deepspeed/step/load.h"
#include "consumers/deepspeed/step/passes.h"

/* What the buffers depend on, whether the job is derived or recorded. Sizes count elements. */
typedef struct Extents {
    uint32_t swapped_sub_groups;
    uint64_t largest_sub_group, largest_parameter;
    bool writes_parameters;
} Extents;

static Extents recorded_extents(const TrainingJob *job) {
    Extents found = {0};
    uint32_t state_writes = 0;
    FOR_EACH(files, job->recorded.files) {
        bool writes = files->direction == DIRECTION_WRITE;
        if (files->content == CONTENT_PARAMETERS && job->parameters.element_bytes) {
            uint64_t elements = files->bytes / job->parameters.element_bytes;
            found.largest_parameter = MAX(found.largest_parameter, elements);
            found.writes_parameters |= writes;
        } else if (files->content == CONTENT_STATE && job->optimizer.element_bytes && writes) {
            uint64_t elements = files->bytes / job->optimizer.element_bytes;
            found.largest_sub_group = MAX(found.largest_sub_group, elements);
            state_writes += files->count;
        }
    }
    found.swapped_sub_groups = state_writes / MAX(job->optimizer.state_files, 1U);
    return found;
}

static Extents extents_of(const TrainingJob *job, uint32_t ranks, Aio setting) {
    if (training_is_recorded(job))
        return recorded_extents(job);
    CLEANUP(partition_done) Partition partition = partition_make(job, ranks, setting);
    Extents found = {.largest_sub_group = partition.largest_sub_group};
    FOR_EACH(group, partition.sub_groups) {
        found.swapped_sub_groups += state_file_bytes(&partition, group) > 0;
        found.writes_parameters |= !group->in_cpu;
    }
    FOR_EACH(tensor, partition.tensors)
        if (initial_file_bytes(&partition, tensor) > 0)
            found.largest_parameter = MAX(found.largest_parameter, tensor->share);
    return found;
}

uint64_t training_locked_bytes(const TrainingJob *job, uint32_t ranks) {
    const OptimizerOffload *optimizer = &job->optimizer;
    const ParameterOffload *parameters = &job->parameters;
    Extents extents = extents_of(job, ranks, AIO_DEFAULTS);
    uint64_t parameter_elements = parameters->buffer_count * parameters->buffer_size;
    /* One more buffer collects a sub-group's new parameters for writing. */
    if (extents.writes_parameters)
        parameter_elements += extents.largest_sub_group;
    return optimizer->buffer_count * extents.largest_sub_group * optimizer->element_bytes +
           parameter_elements * parameters->element_bytes;
}

/* A step writes each swapped tensor once, but for frozen parameters. */
static uint64_t swapped_bytes(const TrainingJob *job, uint32_t ranks, Aio setting) {
    StepLoad load;
    step_load(job, ranks, setting, &load);
    uint64_t bytes = (uint64_t)step_load_bytes(&load, DIRECTION_WRITE);
    CLEANUP(partition_done) Partition partition = partition_make(job, ranks, setting);
    FOR_EACH(tensor, partition.tensors)
        if (!role_is_trained(tensor->kind.role))
            bytes += parameter_file_bytes(&partition, tensor);
    return bytes;
}

uint64_t training_unswapped_bytes(const TrainingJob *job, uint32_t ranks, Aio setting) {
    if (setting.block_size <= LEAST_SWAPPED_BYTES)
        return 0;
    Aio modest = setting;
    modest.block_size = LEAST_SWAPPED_BYTES;
    return less_by(swapped_bytes(job, ranks, modest), swapped_bytes(job, ranks, setting));
}

SwapSpace training_swap_space(const TrainingJob *job, uint32_t ranks) {
    StepLoad load;
    step_load(job, ranks, AIO_DEFAULTS, &load);
    SwapSpace space = {.optimizer_bytes =
                           (uint64_t)(load.bytes[CONTENT_STATE][DIRECTION_WRITE] +
                                      load.bytes[CONTENT_GRADIENTS][DIRECTION_WRITE])};
    space.parameter_bytes = less_by(job->recorded.swap_bytes, space.optimizer_bytes);
    CLEANUP(partition_done) Partition partition = partition_make(job, ranks, AIO_DEFAULTS);
    /* A tied head has a file of its own until the model ties it. */
    FOR_EACH(tensor, partition.tensors)
        space.parameter_bytes += initial_file_bytes(&partition, tensor) * (1U + tensor->kind.tied);
    return space;
}

uint32_t training_buffers_needed(const TrainingJob *job, uint32_t ranks) {
    const OptimizerOffload *optimizer = &job->optimizer;
    /* The one being updated, the one being read ahead, and the one still being written. */
    uint32_t at_once = 1U + optimizer->pipeline_read + optimizer->pipeline_write;
    at_once = MIN(at_once, extents_of(job, ranks, AIO_DEFAULTS).swapped_sub_groups);
    /* Each has its gradients in one more buffer. */
    return at_once * (optimizer->state_files + 1);
}

PRINTF(3, 4)
static void warn(WarningList *warnings, const char *code, const char *format, ...) {
    Warning *warning = LIST_ADD(*warnings);
    TEXT_SET(warning->code, code);
    FORMAT_ARGUMENTS(warning->message, sizeof warning->message, format);
}

/* It loads whole sub-groups through the parameters' buffers. Returns 0 where it is not used. */
static uint64_t fast_init_elements(const Partition *partition) {
    const TrainingJob *job = partition->job;
    bool is_used = false;
    FOR_EACH(group, partition->sub_groups)
        is_used |= !group->in_cpu && state_file_bytes(partition, group) > 0;
    if (!job->optimizer.fast_init || !is_used)
        return 0;
    /* Both kinds of buffer are padded before they are compared. */
    uint64_t needed =
        roundup(partition->largest_sub_group, partition->unit_bytes / job->optimizer.element_bytes);
    uint64_t padding = partition->unit_bytes / job->parameters.element_bytes;
    return roundup(needed, padding) - padding + 1;
}

static void check_parameter_buffers(const Partition *partition, uint64_t largest_parameter,
                                    WarningList *warnings) {
    const ParameterOffload *offload = &partition->job->parameters;
    uint64_t for_init = fast_init_elements(partition);
    if (offload->buffer_size < MAX(largest_parameter, for_init))
        warn(
            warnings, "small_buffers",
            "offload_param has a buffer_size of %ju, and this job needs %ju, for a rank's share of "
            "the largest %s",
            (uintmax_t)offload->buffer_size, (uintmax_t)MAX(largest_parameter, for_init),
            for_init > largest_parameter ? "sub-group, which fast_init loads whole" : "tensor");

    if (passes_read_a_tensor_twice(partition))
        warn(warnings, "prefetch_twice",
             "the job is likely to abort with \"already assigned swap buffer\", because its "
             "prefetch "
             "reaches two uses of one parameter; set stage3_prefetch_bucket_size to 0");

    uint32_t needed = passes_buffers_lacking(partition);
    if (needed == 0)
        return;
    TrainingJob without_reuse = *partition->job;
    without_reuse.parameters.max_reuse_distance = 0;
    Partition other = *partition;
    other.job = &without_reuse;
    uint32_t fewer = passes_buffers_lacking(&other) ?: offload->buffer_count;
    warn(warnings, "few_buffers", "offload_param has a buffer_count of %u, and this job needs %u%s",
         offload->buffer_count, needed,
         fewer < needed
             ? PATH(", since a parameter that is kept for reuse keeps its buffer; with a "
                    "stage3_max_reuse_distance of 0, %u will do",
                    fewer)
             : "");
}

void training_check_buffers(const TrainingJob *job, uint32_t ranks, Aio setting,
                            WarningList *warnings) {
    uint32_t needed = training_buffers_needed(job, ranks);
    if (job->optimizer.buffer_count < needed)
        warn(warnings, "few_buffers",
             "offload_optimizer has a buffer_count of %u, and this job needs %u",
             job->optimizer.buffer_count, needed);
    if (!job->parameters.element_bytes)
        return;
    CLEANUP(partition_done) Partition partition = partition_make(job, ranks, setting);
    /* A recorded file is padded, and the tensor in it may be this much smaller. */
    uint64_t padding = training_is_recorded(job) ? partition.unit_bytes : 0;
    check_parameter_buffers(
        &partition, less_by(extents_of(job, ranks, setting).largest_parameter, padding), warnings);
}
