/* The rules are those of deepspeed/runtime/swap_tensor and zero/stage3.py, in DeepSpeed 0.19.6. */
#include "consumers/deepspeed/step/calls.h"

/* Each thread's slice of a file is a multiple of this. */
enum { SLICE_UNIT_BYTES = 1024 };

/* A place in the model's list of tensors. */
typedef struct Cursor {
    const TensorBlockList *blocks;
    uint64_t world_size;
    size_t block, run;
    uint32_t repeats_done, count_done;
    uint32_t index;
} Cursor;

typedef struct Tensor {
    uint32_t index;
    uint64_t elements; /* Of the whole tensor. */
    uint64_t share;    /* The elements that one rank holds. */
} Tensor;

/* The tensors that the optimizer updates at once. */
typedef struct SubGroup {
    Cursor start, end;
    uint32_t index;
    uint64_t elements, elements_before;
} SubGroup;

typedef struct Walk {
    const TrainingJob *job;
    uint32_t ranks;
    uint64_t least_bytes, unit_bytes;
    SwapVisitor *visit;
    void *userdata;
    uint32_t pending[HANDLE_END];
} Walk;

static bool next_tensor(Cursor *at, Tensor *ret) {
    while (at->block < at->blocks->n) {
        const TensorBlock *block = &at->blocks->items[at->block];
        if (at->repeats_done == block->repeat || block->runs.n == 0) {
            at->repeats_done = 0;
            at->block++;
        } else if (at->run == block->runs.n) {
            at->run = 0;
            at->repeats_done++;
        } else if (at->count_done == block->runs.items[at->run].count) {
            at->count_done = 0;
            at->run++;
        } else {
            uint64_t elements = block->runs.items[at->run].elements;
            *ret = (Tensor){.index = at->index,
                            .elements = elements,
                            .share = howmany(elements, at->world_size)};
            at->count_done++;
            at->index++;
            return true;
        }
    }
    return false;
}

/* The empty sub-group before the first. */
static SubGroup sub_groups_begin(const TrainingJob *job, uint32_t ranks) {
    Cursor start = {.blocks = &job->tensors, .world_size = (uint64_t)ranks * job->nodes};
    return (SubGroup){.start = start, .end = start};
}

/* A sub-group takes tensors until it has sub_group_size elements, or more. */
static bool next_sub_group(const TrainingJob *job, SubGroup *group) {
    if (group->elements > 0)
        group->index++;
    group->start = group->end;
    group->elements_before += group->elements;
    group->elements = 0;
    Tensor tensor;
    while (next_tensor(&group->end, &tensor)) {
        group->elements += tensor.share;
        if (group->elements >= job->sub_group_size)
            break;
    }
    return group->elements > 0;
}

/* Start with a copy of the group's `start`. */
static bool next_in_group(const SubGroup *group, Cursor *at, Tensor *ret) {
    return at->index < group->end.index && next_tensor(at, ret);
}

Partitions training_partitions(const TrainingJob *job, uint32_t ranks) {
    Partitions found = {0};
    for (SubGroup group = sub_groups_begin(job, ranks); next_sub_group(job, &group);) {
        found.sub_groups++;
        found.elements += group.elements;
        found.largest_sub_group = MAX(found.largest_sub_group, group.elements);
        Tensor tensor;
        for (Cursor at = group.start; next_in_group(&group, &at, &tensor);)
            found.largest_tensor = MAX(found.largest_tensor, tensor.share);
    }
    return found;
}

/* Each of these three gives the size of a file, or 0 where the tensor stays in memory. */

static uint64_t state_file_bytes(const Walk *walk, const SubGroup *group) {
    uint64_t bytes = group->elements * walk->job->optimizer.element_bytes;
    return bytes < walk->least_bytes ? 0 : roundup(bytes, walk->unit_bytes);
}

static uint64_t gradient_file_bytes(const Walk *walk, const Tensor *tensor) {
    uint64_t bytes = tensor->share * walk->job->optimizer.element_bytes;
    bytes = round_down(bytes, walk->unit_bytes);
    return bytes < walk->least_bytes ? 0 : bytes;
}

static uint64_t parameter_file_bytes(const Walk *walk, const SubGroup *group,
                                     const Tensor *tensor) {
    const ParameterOffload *offload = &walk->job->parameters;
    if (group->elements_before + group->elements <= offload->max_in_cpu)
        return 0;
    uint64_t bytes = tensor->share * offload->element_bytes;
    return bytes < walk->least_bytes ? 0 : roundup(bytes, walk->unit_bytes);
}

static void transfer(Walk *walk, SwapCall call) {
    if (call.bytes == 0)
        return;
    call.times = MAX(call.times, 1U);
    walk->pending[call.handle]++;
    walk->visit(&call, walk->userdata);
}

static void wait_for(Walk *walk, SwapHandle handle) {
    if (walk->pending[handle] == 0)
        return;
    walk->pending[handle] = 0;
    walk->visit(&(SwapCall){.handle = handle}, walk->userdata);
}

/* How often a step's forward or backward passes read a parameter. */
static uint32_t parameter_reads(const ParameterOffload *offload, const Tensor *tensor,
                                uint64_t elements_after, bool backward) {
    /* A persistent parameter is gathered once, after the optimizer has changed it. */
    if (tensor->elements <= offload->persistence_threshold)
        return backward ? 0 : 1;
    /* Until its backward pass, all that comes after it is used twice. If that is soon enough,
     * the GPU keeps it. */
    if (backward && 2 * elements_after < offload->max_reuse_distance)
        return 0;
    return offload->micro_batches;
}

/* Both passes are listed in the model's order, which changes no file and no size. */
static void read_parameters(Walk *walk, bool backward) {
    const TrainingJob *job = walk->job;
    uint64_t elements_after = training_parameters(job);
    uint64_t ahead_elements = 0;
    for (SubGroup group = sub_groups_begin(job, walk->ranks); next_sub_group(job, &group);) {
        Tensor tensor;
        for (Cursor at = group.start; next_in_group(&group, &at, &tensor);) {
            elements_after -= tensor.elements;
            uint32_t times = parameter_reads(&job->parameters, &tensor, elements_after, backward);
            if (times == 0)
                continue;
            transfer(walk, (SwapCall){.handle = HANDLE_PARAMETER_READS,
                                      .direction = DIRECTION_READ,
                                      .content = CONTENT_PARAMETERS,
                                      .file = tensor.index,
                                      .bytes = parameter_file_bytes(walk, &group, &tensor),
                                      .times = times});
            /* The prefetch reads twice its bucket ahead, as far as the buffers last. */
            ahead_elements += tensor.elements;
            if (ahead_elements > 2 * job->parameters.prefetch_bucket_size ||
                walk->pending[HANDLE_PARAMETER_READS] >= job->parameters.buffer_count) {
                wait_for(walk, HANDLE_PARAMETER_READS);
                ahead_elements = 0;
            }
        }
    }
    wait_for(walk, HANDLE_PARAMETER_READS);
}

/* Gradients are packed into the optimizer's buffers, with a wait whenever all of them are full. */
static void write_gradients(Walk *walk) {
    const TrainingJob *job = walk->job;
    uint64_t largest = training_partitions(job, walk->ranks).largest_sub_group;
    uint64_t buffer_bytes = roundup(largest * job->optimizer.element_bytes, walk->unit_bytes);
    uint64_t used_bytes = 0;
    uint32_t full_buffers = 0;
    for (SubGroup group = sub_groups_begin(job, walk->ranks); next_sub_group(job, &group);) {
        Tensor tensor;
        for (Cursor at = group.start; next_in_group(&group, &at, &tensor);) {
            uint64_t bytes = gradient_file_bytes(walk, &tensor);
            if (used_bytes + bytes > buffer_bytes) {
                used_bytes = 0;
                full_buffers++;
            }
            if (full_buffers > 0 && full_buffers >= job->optimizer.buffer_count) {
                wait_for(walk, HANDLE_OPTIMIZER);
                full_buffers = 0;
            }
            transfer(walk, (SwapCall){.handle = HANDLE_OPTIMIZER,
                                      .direction = DIRECTION_WRITE,
                                      .content = CONTENT_GRADIENTS,
                                      .file = tensor.index,
                                      .bytes = bytes,
                                      .buffer_offset = used_bytes});
            used_bytes += bytes;
        }
    }
    wait_for(walk, HANDLE_OPTIMIZER);
}

static void move_state(Walk *walk, const SubGroup *group, SwapHandle handle, Direction direction,
                       uint64_t overlapped_bytes) {
    uint32_t files = walk->job->optimizer.state_files;
    for (uint32_t i = 0; i < files; i++)
        transfer(walk, (SwapCall){.handle = handle,
                                  .direction = direction,
                                  .content = CONTENT_STATE,
                                  .file = group->index * files + i,
                                  .bytes = state_file_bytes(walk, group),
                                  .overlapped_bytes = overlapped_bytes});
}

/* Each goes to its own place in the sub-group's buffer. */
static void read_gradients(Walk *walk, const SubGroup *group, SwapHandle handle) {
    uint64_t offset = 0;
    Tensor tensor;
    for (Cursor at = group->start; next_in_group(group, &at, &tensor);) {
        transfer(walk, (SwapCall){.handle = handle,
                                  .direction = DIRECTION_READ,
                                  .content = CONTENT_GRADIENTS,
                                  .file = tensor.index,
                                  .bytes = gradient_file_bytes(walk, &tensor),
                                  .buffer_offset = offset});
        offset += tensor.share * walk->job->optimizer.element_bytes;
    }
}

static void write_parameters(Walk *walk, const SubGroup *group) {
    uint64_t offset = 0;
    Tensor tensor;
    for (Cursor at = group->start; next_in_group(group, &at, &tensor);) {
        uint64_t bytes = parameter_file_bytes(walk, group, &tensor);
        transfer(walk, (SwapCall){.handle = HANDLE_PARAMETER_WRITES,
                                  .direction = DIRECTION_WRITE,
                                  .content = CONTENT_PARAMETERS,
                                  .file = tensor.index,
                                  .bytes = bytes,
                                  .buffer_offset = offset});
        offset += bytes;
    }
    wait_for(walk, HANDLE_PARAMETER_WRITES);
}

static void update_in_turn(Walk *walk) {
    const TrainingJob *job = walk->job;
    for (SubGroup group = sub_groups_begin(job, walk->ranks); next_sub_group(job, &group);) {
        move_state(walk, &group, HANDLE_OPTIMIZER, DIRECTION_READ, 0);
        wait_for(walk, HANDLE_OPTIMIZER);
        read_gradients(walk, &group, HANDLE_OPTIMIZER);
        wait_for(walk, HANDLE_OPTIMIZER);
        write_parameters(walk, &group);
        move_state(walk, &group, HANDLE_OPTIMIZER, DIRECTION_WRITE, 0);
        wait_for(walk, HANDLE_OPTIMIZER);
    }
}

/* The read runs beside the write of the sub-group before it, whose files have `before_bytes`. */
static void read_pipelined(Walk *walk, const SubGroup *group, uint64_t before_bytes) {
    uint64_t overlapped_bytes = MIN(state_file_bytes(walk, group), before_bytes);
    move_state(walk, group, HANDLE_PIPELINED_READS, DIRECTION_READ, overlapped_bytes);
    read_gradients(walk, group, HANDLE_PIPELINED_READS);
}

static void update_pipelined(Walk *walk) {
    const TrainingJob *job = walk->job;
    uint64_t before_bytes = 0;
    for (SubGroup group = sub_groups_begin(job, walk->ranks); next_sub_group(job, &group);) {
        if (group.index == 0 || !job->optimizer.pipeline_read)
            read_pipelined(walk, &group, before_bytes);
        wait_for(walk, HANDLE_PIPELINED_READS);
        before_bytes = state_file_bytes(walk, &group);

        SubGroup next = group;
        if (job->optimizer.pipeline_read && next_sub_group(job, &next))
            read_pipelined(walk, &next, before_bytes);
        write_parameters(walk, &group);
        wait_for(walk, HANDLE_OPTIMIZER);
        move_state(walk, &group, HANDLE_OPTIMIZER, DIRECTION_WRITE, 0);
        if (!job->optimizer.pipeline_write)
            wait_for(walk, HANDLE_OPTIMIZER);
    }
    wait_for(walk, HANDLE_OPTIMIZER);
}

void step_visit_calls(const TrainingJob *job, uint32_t ranks, Aio setting, SwapVisitor *visit,
                      void *userdata) {
    Walk walk = {.job = job,
                 .ranks = ranks,
                 .least_bytes = MAX(LEAST_SWAPPED_BYTES, setting.block_size),
                 .unit_bytes = (uint64_t)SLICE_UNIT_BYTES * setting.threads,
                 .visit = visit,
                 .userdata = userdata};
    read_parameters(&walk, false);
    read_parameters(&walk, true);
    write_gradients(&walk);
    if (training_is_pipelined(job))
        update_pipelined(&walk);
    else
        update_in_turn(&walk);
}
