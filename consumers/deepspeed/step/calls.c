/* The rules are those of deepspeed/runtime/swap_tensor and zero/stage3.py, in DeepSpeed 0.19.6. */
#include "consumers/deepspeed/step/calls.h"

#include "consumers/deepspeed/step/passes.h"

typedef struct Walk {
    const TrainingJob *job;
    const Partition *partition;
    SwapVisitor *visit;
    void *userdata;
    uint32_t pending[HANDLE_END];
} Walk;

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

static void read_parameter(Walk *walk, const Tensor *tensor, uint32_t times) {
    transfer(walk, (SwapCall){.handle = HANDLE_PARAMETER_READS,
                              .direction = DIRECTION_READ,
                              .content = CONTENT_PARAMETERS,
                              .file = tensor_number(walk->partition, tensor),
                              .bytes = parameter_file_bytes(walk->partition, tensor),
                              .times = times});
}

static void on_pass_read(const Tensor *tensor, void *userdata) {
    Walk *walk = userdata;
    if (tensor)
        read_parameter(walk, tensor, walk->job->parameters.micro_batches);
    else
        wait_for(walk, HANDLE_PARAMETER_READS);
}

/* They are gathered once, after the optimizer has run. */
static void read_persistent_parameters(Walk *walk) {
    FOR_EACH(tensor, walk->partition->tensors)
        if (walk->partition->sub_groups.n > 0 && tensor_persists(walk->partition, tensor))
            read_parameter(walk, tensor, 1);
    wait_for(walk, HANDLE_PARAMETER_READS);
}

/* Gradients are packed into the optimizer's buffers, with a wait whenever all of them are full. */
static void write_gradients(Walk *walk) {
    const Partition *partition = walk->partition;
    const OptimizerOffload *optimizer = &walk->job->optimizer;
    uint64_t buffer_bytes =
        roundup(partition->largest_sub_group * optimizer->element_bytes, partition->unit_bytes);
    uint64_t used_bytes = 0;
    uint32_t full_buffers = 0;
    FOR_EACH(tensor, partition->tensors) {
        uint64_t bytes = gradient_file_bytes(partition, tensor);
        if (used_bytes + bytes > buffer_bytes) {
            used_bytes = 0;
            full_buffers++;
        }
        if (full_buffers > 0 && full_buffers >= optimizer->buffer_count) {
            wait_for(walk, HANDLE_OPTIMIZER);
            full_buffers = 0;
        }
        transfer(walk, (SwapCall){.handle = HANDLE_OPTIMIZER,
                                  .direction = DIRECTION_WRITE,
                                  .content = CONTENT_GRADIENTS,
                                  .file = tensor_number(partition, tensor),
                                  .bytes = bytes,
                                  .buffer_offset = used_bytes});
        used_bytes += bytes;
    }
    wait_for(walk, HANDLE_OPTIMIZER);
}

static void move_state(Walk *walk, const SubGroup *group, SwapHandle handle, Direction direction,
                       uint64_t overlapped_bytes) {
    uint32_t files = walk->job->optimizer.state_files;
    uint32_t number = (uint32_t)(group - walk->partition->sub_groups.items);
    for (uint32_t i = 0; i < files; i++)
        transfer(walk, (SwapCall){.handle = handle,
                                  .direction = direction,
                                  .content = CONTENT_STATE,
                                  .file = number * files + i,
                                  .bytes = state_file_bytes(walk->partition, group),
                                  .overlapped_bytes = overlapped_bytes});
}

/* Each goes to its own place in the sub-group's buffer. */
static void read_gradients(Walk *walk, const SubGroup *group, SwapHandle handle) {
    uint64_t offset = 0;
    FOR_EACH_IN_SUB_GROUP(tensor, walk->partition, group) {
        transfer(walk, (SwapCall){.handle = handle,
                                  .direction = DIRECTION_READ,
                                  .content = CONTENT_GRADIENTS,
                                  .file = tensor_number(walk->partition, tensor),
                                  .bytes = gradient_file_bytes(walk->partition, tensor),
                                  .buffer_offset = offset});
        offset += tensor->share * walk->job->optimizer.element_bytes;
    }
}

static void write_parameters(Walk *walk, const SubGroup *group) {
    uint64_t offset = 0;
    FOR_EACH_IN_SUB_GROUP(tensor, walk->partition, group) {
        uint64_t bytes = parameter_file_bytes(walk->partition, tensor);
        transfer(walk, (SwapCall){.handle = HANDLE_PARAMETER_WRITES,
                                  .direction = DIRECTION_WRITE,
                                  .content = CONTENT_PARAMETERS,
                                  .file = tensor_number(walk->partition, tensor),
                                  .bytes = bytes,
                                  .buffer_offset = offset});
        offset += bytes;
    }
    wait_for(walk, HANDLE_PARAMETER_WRITES);
}

static void update_in_turn(Walk *walk) {
    FOR_EACH(group, walk->partition->sub_groups) {
        move_state(walk, group, HANDLE_OPTIMIZER, DIRECTION_READ, 0);
        wait_for(walk, HANDLE_OPTIMIZER);
        read_gradients(walk, group, HANDLE_OPTIMIZER);
        wait_for(walk, HANDLE_OPTIMIZER);
        write_parameters(walk, group);
        move_state(walk, group, HANDLE_OPTIMIZER, DIRECTION_WRITE, 0);
        wait_for(walk, HANDLE_OPTIMIZER);
    }
}

/* The read runs beside the write of the sub-group before it, whose files have `before_bytes`. */
static void read_pipelined(Walk *walk, const SubGroup *group, uint64_t before_bytes) {
    uint64_t overlapped_bytes = MIN(state_file_bytes(walk->partition, group), before_bytes);
    move_state(walk, group, HANDLE_PIPELINED_READS, DIRECTION_READ, overlapped_bytes);
    read_gradients(walk, group, HANDLE_PIPELINED_READS);
}

static void update_pipelined(Walk *walk) {
    const OptimizerOffload *optimizer = &walk->job->optimizer;
    const SubGroup *first = walk->partition->sub_groups.items;
    uint64_t before_bytes = 0;
    FOR_EACH(group, walk->partition->sub_groups) {
        if (group == first || !optimizer->pipeline_read)
            read_pipelined(walk, group, before_bytes);
        wait_for(walk, HANDLE_PIPELINED_READS);
        before_bytes = state_file_bytes(walk->partition, group);

        if (optimizer->pipeline_read && group + 1 < first + walk->partition->sub_groups.n)
            read_pipelined(walk, group + 1, before_bytes);
        write_parameters(walk, group);
        wait_for(walk, HANDLE_OPTIMIZER);
        move_state(walk, group, HANDLE_OPTIMIZER, DIRECTION_WRITE, 0);
        if (!optimizer->pipeline_write)
            wait_for(walk, HANDLE_OPTIMIZER);
    }
    wait_for(walk, HANDLE_OPTIMIZER);
}

/* A file's recorded size stands for that of its tensor, which the setting pads or cuts. */
static void visit_recorded(Walk *walk) {
    FOR_EACH(files, walk->job->recorded.files) {
        uint64_t bytes = files->content == CONTENT_GRADIENTS
                             ? cut_file_bytes(walk->partition, files->bytes)
                             : padded_file_bytes(walk->partition, files->bytes);
        transfer(walk, (SwapCall){.direction = files->direction,
                                  .content = files->content,
                                  .bytes = bytes,
                                  .overlapped_bytes = files->overlapped_bytes,
                                  .times = files->count});
    }
}

void step_visit_calls(const TrainingJob *job, uint32_t ranks, Aio setting, SwapVisitor *visit,
                      void *userdata) {
    CLEANUP(partition_done) Partition partition = partition_make(job, ranks, setting);
    Walk walk = {.job = job, .partition = &partition, .visit = visit, .userdata = userdata};
    if (training_is_recorded(job)) {
        visit_recorded(&walk);
        return;
    }
    passes_visit_reads(&partition, on_pass_read, &walk);
    write_gradients(&walk);
    if (training_is_pipelined(job))
        update_pipelined(&walk);
    else
        update_in_turn(&walk);
    read_persistent_parameters(&walk);
}
