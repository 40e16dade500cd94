#include "consumers/deepspeed/training.h"

#include "base/files.h"

static int check_recorded(const TrainingJob *job, Error *error) {
    const RecordedStep *step = &job->recorded;
    if (job->tensors.n > 0)
        return fail(error, EINVAL, "a job has either tensors or a recorded step");
    bool reads = false;
    FOR_EACH(files, step->files) {
        reads |= files->direction == DIRECTION_READ;
        if (files->overlapped_bytes > files->bytes)
            return fail(error, EINVAL, "a recorded file overlaps for more than its size");
    }
    if (!reads || !(step->io_seconds >= 0 && step->io_seconds <= step->seconds))
        return fail(error, EINVAL, "the recorded step reads nothing, or its times are impossible");
    return 0;
}

int training_check(const TrainingJob *job, Error *error) {
    if (job->optimizer.element_bytes % 2 || job->parameters.element_bytes % 2)
        return fail(error, EINVAL, "an element has 2 or 4 bytes");
    if (training_is_recorded(job))
        return check_recorded(job, error);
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
    if (!job->optimizer.element_bytes && !job->parameters.element_bytes)
        return fail(error, EINVAL, "the job offloads nothing to NVMe");
    return 0;
}

static uint64_t count_parameters(const TrainingJob *job, bool with_frozen) {
    uint64_t total = 0;
    FOR_EACH(block, job->tensors)
        FOR_EACH(run, block->runs)
            if (with_frozen || role_is_trained(run->role))
                total += run->elements * run->count * block->repeat;
    return total;
}

uint64_t training_parameters(const TrainingJob *job) {
    return count_parameters(job, true);
}

uint64_t training_trained_parameters(const TrainingJob *job) {
    return count_parameters(job, false);
}

/* All but its size and count, in one number, which is 0 for a plain trained tensor. */
static uint64_t traits_of(const TensorRun *run) {
    return (uint64_t)run->role << 8 | (uint64_t)run->recomputed << 4 | (uint64_t)run->joins << 1 |
           run->tied;
}

bool tensor_runs_alike(const TensorRun *a, const TensorRun *b) {
    return a->elements == b->elements && traits_of(a) == traits_of(b);
}

static uint64_t hash_add(uint64_t hash, uint64_t value) {
    return text_hash(PATH("%jx %jx", (uintmax_t)hash, (uintmax_t)value));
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
    /* A recording shows all that the options do. */
    for (size_t i = 0; i < LENGTH(options) && !training_is_recorded(job); i++)
        hash = hash_add(hash, options[i]);
    FOR_EACH(block, job->tensors) {
        hash = hash_add(hash, block->repeat);
        hash = hash_add(hash, block->runs.n);
        FOR_EACH(run, block->runs) {
            hash = hash_add(hash, run->elements);
            hash = hash_add(hash, run->count);
            if (traits_of(run))
                hash = hash_add(hash, traits_of(run));
        }
    }
    if (job->adapter)
        hash = hash_add(hash, job->adapter);
    FOR_EACH(files, job->recorded.files) {
        const uint64_t facts[] = {files->content, files->direction, files->bytes, files->count,
                                  files->overlapped_bytes};
        for (size_t i = 0; i < LENGTH(facts); i++)
            hash = hash_add(hash, facts[i]);
    }
    text_copy(buffer, TRAINING_DIGEST_SIZE, PATH("%016jx", (uintmax_t)hash));
    return buffer;
}
