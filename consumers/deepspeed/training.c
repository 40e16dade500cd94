#include "consumers/deepspeed/training.h"

#include <stdio.h>

#include "base/text.h"

enum { MAX_STATE_FILES = 4, MAX_STEP_STREAMS = 8, MAX_STEP_VARIANTS = 16 };

/* clang-format off */
DEFINE_SCHEMA(TensorRun,
    FIELD(TensorRun, elements, AS_INT, .min = 1, .max = MAX_PARAMETERS),
    FIELD(TensorRun, count, AS_INT, .min = 1, .max = MAX_TENSORS));

DEFINE_SCHEMA(TensorBlock,
    LIST_FIELD(TensorBlock, runs, MAX_TENSOR_RUNS, OF(TensorRun)),
    FIELD(TensorBlock, repeat, AS_INT, .min = 1, .max = MAX_TENSORS));

DEFINE_SCHEMA(OptimizerOffload,
    FIELD(OptimizerOffload, state_files, AS_INT, .min = 1, .max = MAX_STATE_FILES),
    FIELD(OptimizerOffload, element_bytes, AS_INT, .min = 2, .max = 4),
    FIELD(OptimizerOffload, buffer_count, AS_INT, .max = MAX_SWAP_BUFFERS),
    FIELD(OptimizerOffload, pipeline_read, AS_BOOL),
    FIELD(OptimizerOffload, pipeline_write, AS_BOOL));

DEFINE_SCHEMA(ParameterOffload,
    FIELD(ParameterOffload, element_bytes, AS_INT, .min = 2, .max = 4),
    FIELD(ParameterOffload, micro_batches, AS_INT, .min = 1, .max = MAX_MICRO_BATCHES),
    FIELD(ParameterOffload, buffer_count, AS_INT, .max = MAX_SWAP_BUFFERS),
    FIELD(ParameterOffload, buffer_size, AS_INT, .max = MAX_PARAMETERS),
    FIELD(ParameterOffload, max_in_cpu, AS_INT, .max = MAX_PARAMETERS),
    FIELD(ParameterOffload, prefetch_bucket_size, AS_INT, .max = MAX_PARAMETERS),
    FIELD(ParameterOffload, max_reuse_distance, AS_INT, .max = MAX_PARAMETERS),
    FIELD(ParameterOffload, persistence_threshold, AS_INT, .max = MAX_PARAMETERS));

DEFINE_SCHEMA(TrainingJob,
    LIST_FIELD(TrainingJob, tensors, MAX_TENSOR_BLOCKS, OF(TensorBlock)),
    FIELD(TrainingJob, nodes, AS_INT, .min = 1, .max = MAX_NODES),
    FIELD(TrainingJob, sub_group_size, AS_INT, .max = MAX_PARAMETERS),
    FIELD(TrainingJob, optimizer, OF(OptimizerOffload), OPTIONAL),
    FIELD(TrainingJob, parameters, OF(ParameterOffload), OPTIONAL),
    FIELD(TrainingJob, checkpoint_append_bytes, AS_INT, OPTIONAL),
    FIELD(TrainingJob, model, AS_TEXT, OPTIONAL),
    FIELD(TrainingJob, assumed_shape, AS_BOOL, OPTIONAL),
    FIELD(TrainingJob, present, OF(Aio), OPTIONAL),
    FIELD(TrainingJob, max_block_size, AS_INT, OPTIONAL, .min = 4 * KIB, .max = MAX_BLOCK_SIZE),
    FIELD(TrainingJob, endurance_bytes, AS_INT, OPTIONAL));

DEFINE_SCHEMA(StepStream,
    FIELD(StepStream, name, AS_TEXT),
    FIELD(StepStream, read_bytes, AS_INT),
    FIELD(StepStream, written_bytes, AS_INT),
    FIELD(StepStream, read_seconds, AS_REAL),
    FIELD(StepStream, write_seconds, AS_REAL));

DEFINE_SCHEMA(StepBaseline,
    FIELD(StepBaseline, read_bytes, AS_INT),
    FIELD(StepBaseline, written_bytes, AS_INT),
    FIELD(StepBaseline, seconds, AS_REAL),
    FIELD(StepBaseline, write_seconds, AS_REAL));

DEFINE_SCHEMA(StepVariant,
    FIELD(StepVariant, options, AS_TEXT),
    FIELD(StepVariant, seconds, AS_REAL),
    FIELD(StepVariant, locked_bytes, AS_INT));

DEFINE_SCHEMA(Step,
    FIELD(Step, read_bytes, AS_INT),
    FIELD(Step, written_bytes, AS_INT),
    FIELD(Step, seconds, AS_REAL),
    FIELD(Step, low, AS_REAL),
    FIELD(Step, high, AS_REAL),
    LIST_FIELD(Step, streams, MAX_STEP_STREAMS, OF(StepStream)),
    FIELD(Step, defaults, OF(StepBaseline), OPTIONAL),
    FIELD(Step, present, OF(StepBaseline), OPTIONAL),
    FIELD(Step, first_extra_seconds, AS_REAL, OPTIONAL),
    FIELD(Step, checkpoint_bytes, AS_INT, OPTIONAL),
    FIELD(Step, checkpoint_seconds, AS_REAL, OPTIONAL),
    FIELD(Step, write_bursts, AS_INT),
    FIELD(Step, sustained_bytes_per_second, AS_INT, OPTIONAL),
    FIELD(Step, locked_bytes, AS_INT),
    FIELD(Step, unswapped_bytes, AS_INT),
    LIST_FIELD(Step, variants, MAX_STEP_VARIANTS, OF(StepVariant)));
/* clang-format on */

int training_check(const TrainingJob *job, Error *error) {
    /* Doubles, since the products of unchecked counts may overflow an integer. */
    double tensors = 0, parameters = 0;
    size_t runs = 0;
    FOR_EACH(block, job->tensors) {
        runs += block->runs.n;
        FOR_EACH(run, block->runs) {
            double count = (double)block->repeat * run->count;
            tensors += count;
            parameters += count * (double)run->elements;
        }
    }
    if (tensors == 0 || tensors > MAX_TENSORS || runs > MAX_TENSOR_RUNS)
        return fail(error, EINVAL, "the model must have from 1 to %d tensors, in at most %d runs",
                    MAX_TENSORS, MAX_TENSOR_RUNS);
    if (parameters > (double)MAX_PARAMETERS)
        return fail(error, EINVAL, "the model has %.3g parameters; the limit is %.3g", parameters,
                    (double)MAX_PARAMETERS);
    if (job->optimizer.element_bytes % 2 || job->parameters.element_bytes % 2)
        return fail(error, EINVAL, "an element has 2 or 4 bytes");
    if (!job->optimizer.element_bytes && !job->parameters.element_bytes)
        return fail(error, EINVAL, "the job offloads nothing to NVMe");
    return 0;
}

uint64_t training_parameters(const TrainingJob *job) {
    uint64_t total = 0;
    FOR_EACH(block, job->tensors)
        FOR_EACH(run, block->runs)
            total += run->elements * run->count * block->repeat;
    return total;
}

static uint64_t hash_add(uint64_t hash, uint64_t value) {
    char text[48];
    snprintf(text, sizeof text, "%jx %jx", (uintmax_t)hash, (uintmax_t)value);
    return text_hash(text);
}

/* Stored answers are keyed by this. A new field may count only where it is not zero. */
const char *training_digest(const TrainingJob *job, char *buffer) {
    const uint64_t options[] = {
        job->nodes,
        job->sub_group_size,
        job->optimizer.state_files,
        job->optimizer.element_bytes,
        job->optimizer.buffer_count,
        job->optimizer.pipeline_read,
        job->optimizer.pipeline_write,
        job->parameters.element_bytes,
        job->parameters.micro_batches,
        job->parameters.buffer_count,
        job->parameters.buffer_size,
        job->parameters.max_in_cpu,
        job->parameters.prefetch_bucket_size,
        job->parameters.max_reuse_distance,
        job->parameters.persistence_threshold,
        job->checkpoint_append_bytes,
    };
    uint64_t hash = 0;
    for (size_t i = 0; i < LENGTH(options); i++)
        hash = hash_add(hash, options[i]);
    FOR_EACH(block, job->tensors) {
        hash = hash_add(hash, block->repeat);
        hash = hash_add(hash, block->runs.n);
        FOR_EACH(run, block->runs) {
            hash = hash_add(hash, run->elements);
            hash = hash_add(hash, run->count);
        }
    }
    snprintf(buffer, TRAINING_DIGEST_SIZE, "%016jx", (uintmax_t)hash);
    return buffer;
}

static const char *offloaded_text(const TrainingJob *job) {
    if (!job->parameters.element_bytes)
        return "optimizer";
    return job->optimizer.element_bytes ? "optimizer and parameter" : "parameter";
}

const char *training_label(const TrainingJob *job, char *buffer) {
    double millions = (double)training_parameters(job) / 1e6;
    if (millions < 1000)
        snprintf(buffer, TRAINING_LABEL_SIZE, "%.4gM", millions);
    else
        snprintf(buffer, TRAINING_LABEL_SIZE, "%.4gB", millions / 1000);
    text_append(buffer, TRAINING_LABEL_SIZE, " parameters, %s offload", offloaded_text(job));
    if (job->optimizer.pipeline_read || job->optimizer.pipeline_write)
        text_append(buffer, TRAINING_LABEL_SIZE, ", pipelined");
    if (job->nodes > 1)
        text_append(buffer, TRAINING_LABEL_SIZE, ", %u nodes", job->nodes);
    return buffer;
}
