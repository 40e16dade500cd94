#include "consumers/deepspeed/step/partition.h"

#include "base/memory.h"

static void list_tensors(Partition *partition, uint64_t world_size) {
    size_t n = 0;
    FOR_EACH(block, partition->job->tensors)
        FOR_EACH(run, block->runs)
            n += (size_t)block->repeat * run->count;
    Tensor *next = must(calloc(n + 1, sizeof *next));
    partition->tensors.items = next;
    partition->tensors.n = n;
    FOR_EACH(block, partition->job->tensors)
        for (uint32_t repeat = 0; repeat < block->repeat; repeat++)
            FOR_EACH(run, block->runs)
                for (uint32_t i = 0; i < run->count; i++)
                    *next++ = (Tensor){.kind = *run, .share = howmany(run->elements, world_size)};
}

/* A sub-group takes the tensors of one parameter group until it has sub_group_size elements. */
static void cut_sub_groups(Partition *partition, TensorRole role) {
    SubGroup *open = NULL;
    FOR_EACH(tensor, partition->tensors) {
        if (tensor->kind.role != role)
            continue;
        if (!open) {
            open = &partition->sub_groups.items[partition->sub_groups.n++];
            *open = (SubGroup){.first = tensor_number(partition, tensor), .role = role};
        }
        open->end = tensor_number(partition, tensor) + 1;
        open->elements += tensor->share;
        if (open->elements >= partition->job->sub_group_size)
            open = NULL;
    }
}

Partition partition_make(const TrainingJob *job, uint32_t ranks, Aio setting) {
    Partition partition = {.job = job,
                           .least_bytes = MAX(LEAST_SWAPPED_BYTES, setting.block_size),
                           .unit_bytes = (uint64_t)DEEPSPEED_ALIGNMENT * setting.threads};
    list_tensors(&partition, (uint64_t)ranks * job->nodes);
    partition.sub_groups.items = must(calloc(partition.tensors.n + 1, sizeof(SubGroup)));
    cut_sub_groups(&partition, ROLE_TRAINED);
    cut_sub_groups(&partition, ROLE_NO_DECAY);

    /* max_in_cpu covers only what is trained, so a frozen tensor is always on the drive. */
    uint64_t elements = 0;
    FOR_EACH(group, partition.sub_groups) {
        partition.largest_sub_group = MAX(partition.largest_sub_group, group->elements);
        elements += group->elements;
        group->in_cpu = elements <= job->parameters.max_in_cpu;
        FOR_EACH_IN_SUB_GROUP(tensor, &partition, group)
        tensor->in_cpu = group->in_cpu;
    }
    return partition;
}

void partition_done(Partition *partition) {
    free(partition->tensors.items);
    free(partition->sub_groups.items);
}

uint64_t padded_file_bytes(const Partition *partition, uint64_t tensor_bytes) {
    return tensor_bytes < partition->least_bytes ? 0 : roundup(tensor_bytes, partition->unit_bytes);
}

uint64_t cut_file_bytes(const Partition *partition, uint64_t tensor_bytes) {
    return padded_file_bytes(partition, round_down(tensor_bytes, partition->unit_bytes));
}

uint64_t state_file_bytes(const Partition *partition, const SubGroup *group) {
    return padded_file_bytes(partition, group->elements * partition->job->optimizer.element_bytes);
}

uint64_t gradient_file_bytes(const Partition *partition, const Tensor *tensor) {
    if (!role_is_trained(tensor->kind.role))
        return 0;
    return cut_file_bytes(partition, tensor->share * partition->job->optimizer.element_bytes);
}

uint64_t initial_file_bytes(const Partition *partition, const Tensor *tensor) {
    return padded_file_bytes(partition, tensor->share * partition->job->parameters.element_bytes);
}

uint64_t parameter_file_bytes(const Partition *partition, const Tensor *tensor) {
    return tensor->in_cpu ? 0 : initial_file_bytes(partition, tensor);
}
