/* A DeepSpeed job, and what is foretold of its step. org.aiotune.tuner.varlink documents each
 * field. */
#pragma once

#include "proto/setting.h"

/* The consumer that tunes for a training job. */
#define TRAINING_CONSUMER "deepspeed"

/* These bound the message, and the work of going through a step. The largest open models have
 * 140,000 tensors and 1e12 parameters. */
enum { MAX_TENSOR_BLOCKS = 64, MAX_TENSOR_RUNS = 512, MAX_TENSORS = 1 << 18 };
enum { MAX_MICRO_BATCHES = 1 << 16, MAX_NODES = 1 << 14, MAX_SWAP_BUFFERS = 1 << 16 };
#define MAX_PARAMETERS UINT64_C(10000000000000)

/* Neighbouring tensors of one size. */
typedef struct TensorRun {
    uint64_t elements;
    uint32_t count;
} TensorRun;

/* A sequence of tensors that the model repeats, such as a layer. */
typedef struct TensorBlock {
    LIST(TensorRun) runs;
    uint32_t repeat;
} TensorBlock;

typedef LIST(TensorBlock) TensorBlockList;

/* All zeros unless the optimizer is offloaded to NVMe. */
typedef struct OptimizerOffload {
    uint32_t state_files; /* For each sub-group: the master weights, and Adam's two moments. */
    uint32_t element_bytes;
    uint32_t buffer_count;
    bool pipeline_read, pipeline_write;
} OptimizerOffload;

/* All zeros unless the parameters are offloaded to NVMe. Sizes count elements. */
typedef struct ParameterOffload {
    uint32_t element_bytes;
    uint32_t micro_batches;
    uint32_t buffer_count;
    uint64_t buffer_size, max_in_cpu;
    uint64_t prefetch_bucket_size, max_reuse_distance, persistence_threshold;
} ParameterOffload;

typedef struct TrainingJob {
    /* With the workload's ranks, these decide the I/O. */
    TensorBlockList tensors;
    uint32_t nodes;
    uint64_t sub_group_size;
    OptimizerOffload optimizer;
    ParameterOffload parameters;
    uint32_t checkpoint_append_bytes; /* 0 without fast checkpoints. */

    /* These do not, so the digest leaves them out. */
    char model[128];
    bool assumed_shape;
    Aio present; /* Zeros if DeepSpeed would reject the config's section. */
    uint32_t max_block_size;
    uint64_t endurance_bytes;
} TrainingJob;

/* The optimizer's state, the gradients or the parameters. */
typedef struct StepStream {
    char name[16];
    uint64_t read_bytes, written_bytes;
    double read_seconds, write_seconds;
} StepStream;

/* The step with another aio setting. */
typedef struct StepBaseline {
    uint64_t read_bytes, written_bytes;
    double seconds, write_seconds;
} StepBaseline;

/* The step with other offload options. */
typedef struct StepVariant {
    char options[128];
    double seconds;
    uint64_t locked_bytes;
} StepVariant;

/* Bytes moved are those of all the node's ranks. Memory is that of one rank. */
typedef struct Step {
    uint64_t read_bytes, written_bytes;
    double seconds, low, high;
    LIST(StepStream) streams;
    StepBaseline defaults, present;
    double first_extra_seconds;
    uint64_t checkpoint_bytes;
    double checkpoint_seconds;
    uint32_t write_bursts;
    uint64_t sustained_bytes_per_second; /* 0 if the step rests on a burst rate. */
    uint64_t locked_bytes, unswapped_bytes;
    LIST(StepVariant) variants;
} Step;

DECLARE_SCHEMA(TensorRun)
DECLARE_SCHEMA(TensorBlock)
DECLARE_SCHEMA(OptimizerOffload)
DECLARE_SCHEMA(ParameterOffload)
DECLARE_SCHEMA(TrainingJob)
DECLARE_SCHEMA(StepStream)
DECLARE_SCHEMA(StepBaseline)
DECLARE_SCHEMA(StepVariant)
DECLARE_SCHEMA(Step)

static inline bool training_is_set(const TrainingJob *job) {
    return job->tensors.n > 0;
}

/* What the schema cannot check: the totals, and that something is offloaded. -EINVAL. */
int training_check(const TrainingJob *job, Error *error);

uint64_t training_parameters(const TrainingJob *job);

/* Jobs with the same digest do the same I/O, given the same ranks. */
enum { TRAINING_DIGEST_SIZE = 17 };
const char *training_digest(const TrainingJob *job, char *buffer);
#define TRAINING_DIGEST(job) training_digest((job), (char[TRAINING_DIGEST_SIZE]){0})

/* "6.74B parameters, optimizer offload". Jobs with the same digest have the same label. */
enum { TRAINING_LABEL_SIZE = 96 };
const char *training_label(const TrainingJob *job, char *buffer);
#define TRAINING_LABEL(job) training_label((job), (char[TRAINING_LABEL_SIZE]){0})
