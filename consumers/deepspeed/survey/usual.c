#include "consumers/deepspeed/survey/usual.h"

#include "base/memory.h"

/* A rank's share of each tensor is a multiple of this many elements, and so is swapped. */
enum { SHARE_UNIT = 1 << 19 };

typedef struct Shape {
    uint64_t vocabulary, hidden, keys, intermediate;
    uint32_t layers;
    bool trains, swaps_parameters;
} Shape;

/* Decoders of about 1B, 8B and 70B parameters, and one whose MLPs are the fused experts of a
 * mixture. The last two only read their parameters, as inference does, and LoRA nearly. A small
 * model also stands for a large one on many ranks. */
static const Shape shapes[USUAL_JOBS] = {
    {32000, 2048, 512, 5632, 22, .trains = true, .swaps_parameters = true},
    {128256, 4096, 1024, 14336, 32, .trains = true},
    {128256, 8192, 1024, 28672, 80, .trains = true, .swaps_parameters = true},
    {151936, 2048, 512, 98304, 48, .trains = true},
    [SMALL_FILES_JOB] = {16384, 1024, 512, 3072, 24, .swaps_parameters = true},
    {128256, 4096, 1024, 14336, 32, .swaps_parameters = true},
};

static void add_run(TensorBlock *block, const Shape *shape, uint32_t ranks, uint64_t width,
                    uint32_t count) {
    *LIST_ADD(block->runs) =
        (TensorRun){.elements = roundup(shape->hidden * width, (uint64_t)SHARE_UNIT * ranks),
                    .count = count,
                    .role = shape->trains ? ROLE_TRAINED : ROLE_FORWARD_ONLY};
}

TrainingJob usual_job(size_t index, uint32_t ranks) {
    const Shape *shape = &shapes[index];
    TrainingJob job = {.nodes = 1, .sub_group_size = DEFAULT_SUB_GROUP_SIZE};
    if (shape->trains)
        job.optimizer = (OptimizerOffload){
            .state_files = 3, .element_bytes = 4, .buffer_count = DEFAULT_OPTIMIZER_BUFFERS};
    if (shape->swaps_parameters)
        job.parameters = (ParameterOffload){.element_bytes = 2, .micro_batches = 1};

    TensorBlock *embeddings = LIST_ADD(job.tensors);
    embeddings->repeat = 1;
    add_run(embeddings, shape, ranks, shape->vocabulary, 2);
    TensorBlock *layers = LIST_ADD(job.tensors);
    layers->repeat = shape->layers;
    add_run(layers, shape, ranks, shape->hidden, 2);
    add_run(layers, shape, ranks, shape->keys, 2);
    add_run(layers, shape, ranks, shape->intermediate, 3);
    return job;
}
